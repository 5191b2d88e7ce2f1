assistants:
  - name: support
    graph: react-reliable
    description: Answers questions about orders, and refunds them.
    published: true
    settings:
      system_prompt: You are a shop's support agent. Look an order up before you refund it.
      tools: [my_orders, refund]
      temperature: 0
      max_run_cost: 0.05
      stream_drafts: false
      approve_tools:
        - tool: refund
          when: {amount: {gt: 50}}
          description: A refund of over 50 dollars.
          approvers: [staff]
