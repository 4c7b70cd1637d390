"""The benchmark's agent in Strands, with its default printing handler."""

import json
import sys

from strands import Agent, tool
from strands.agent.conversation_manager import SlidingWindowConversationManager
from strands.models import BedrockModel


@tool
def generate_large_data(count: int = 100) -> str:
    """Generate sample user records as JSON."""
    user = {
        "id": 1,
        "name": "User_1",
        "email": "user1@example.com",
        "department": "Sales",
        "role": "Senior",
        "salary": 51000,
        "projects": ["Project_1", "Project_2"],
        "skills": ["Skill_1", "Skill_2", "Skill_3", "Skill_4"],
        "location": "Osaka",
        "joined_date": "2021-02-02",
    }
    return json.dumps({"total": count, "users": [user] * count}, indent=2)


model, endpoint, prompt = sys.argv[1:]
Agent(
    model=BedrockModel(model_id=model, endpoint_url=endpoint),
    tools=[generate_large_data],
    conversation_manager=SlidingWindowConversationManager(window_size=9999),
)(prompt)
