class UserSimulator:
    def __init__(self, llm, instructions):
        self.system_prompt = f"Play this reader: {instructions}"
