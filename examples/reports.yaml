# A report keeper with goals, which asks before it removes a record.
#   surefoot assistants apply examples/reports.yaml --url http://127.0.0.1:2024
assistants:
  - name: health-log
    graph: report-keeper
    description: Daily weight, steps and sleep, in English.
    settings:
      language: en
      timezone: Europe/London
      approve_tools: [remove_record]
      metrics:
        weight: {unit: kg, start: 78, goal: 72}
        steps: {goal: 8000}
        sleep: {unit: h, goal: 7.5}
