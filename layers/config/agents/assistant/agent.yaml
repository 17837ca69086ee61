id: assistant
name: Assistant
description: Answers general questions, and finds the right specialist for the rest.
builtin_tools: [memory, schedules]
