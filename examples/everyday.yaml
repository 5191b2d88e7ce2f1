# Three assistants on react-reliable, for different needs.
#   surefoot assistants apply examples/everyday.yaml --url http://127.0.0.1:2024
assistants:
  - name: quick
    graph: react-reliable
    description: Short answers at the lowest cost.
    settings:
      thinking: false
      token_budget: 8000
      max_steps: 8
      max_run_tokens: 40000

  - name: researcher
    graph: react-reliable
    description: Searches the web, and has a model check each answer against the sources.
    settings:
      model: deepseek:deepseek-v4-pro
      fallback_models: [deepseek:deepseek-flash]
      system_prompt: |
        Search before you state a fact, and give the link for each one.
        Where sources disagree, say so. Where you found nothing, say that.
      token_budget: 128000
      grounding:
        strategy: hybrid

  - name: discreet
    graph: react-reliable
    description: Asks before any query leaves for the search provider.
    settings:
      approve_tools: [web_search]
