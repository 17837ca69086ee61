"""The tools that Sojourn itself gives an agent which asks for them: memory, and reminders and schedules."""
