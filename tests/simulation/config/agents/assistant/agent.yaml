id: assistant
name: Assistant
builtin_tools: [memory, schedules]
