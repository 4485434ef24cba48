logprob:
  prompt_template: logprob.txt
  completions_kwargs:
    max_tokens: 1
    temperature: 0
    top_p: null
    logprobs: true
    top_logprobs: 5
    requires_chatml: true
  fn_completion_parser: label_probability
  completion_parser_kwargs:
    labels: [A, B]
