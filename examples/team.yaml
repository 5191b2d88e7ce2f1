# A team of two under a supervisor. Members inherit the settings that they leave out.
#   surefoot assistants apply examples/team.yaml --url http://127.0.0.1:2024
assistants:
  - name: travel-desk
    graph: supervisor
    description: Plans trips and works out what they cost.
    settings:
      timezone: Asia/Tokyo
      max_handoffs: 4
      agents:
        - name: planner
          description: Finds routes, timetables and opening hours.
          tools: [web_search]
          intents:
            - phrases: [help, what can you do]
              reply: Say where and when you want to travel, or ask @budget about costs.
        - name: budget
          description: Adds up costs, converts currencies and splits bills.
          tools: [calculator, web_search]
          thinking: false
