reasons:
  prompt_template: reasons.txt
  completions_kwargs:
    max_tokens: 1024
    temperature: 0
    top_p: null
    requires_chatml: true
  fn_completion_parser: verdict_line
