mt-bench:
  prompt_template: reasons.txt
  templates:
    - categories: [math, reasoning, coding]
      prompt_template: reasons-reference.txt
  completions_kwargs:
    max_tokens: 2048
    temperature: 0
    top_p: null
    requires_chatml: true
  fn_completion_parser: verdict_line
  both_orders: true
  must_agree: true
