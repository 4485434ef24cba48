arena-hard:
  prompt_template: levels.txt
  completions_kwargs:
    max_tokens: 4096
    temperature: 0
    top_p: null
    requires_chatml: true
  fn_completion_parser: verdict_line
  both_orders: true
