mt-bench-grades:
  prompt_template: grade.txt
  templates:
    - categories: [math, reasoning, coding]
      prompt_template: grade-reference.txt
  completions_kwargs:
    max_tokens: 2048
    temperature: 0
    top_p: null
    requires_chatml: true
  fn_completion_parser: grade_line
