"""The plain `create_agent` graph that the load benchmark serves beside `react-reliable`."""

from langchain.agents import create_agent
from langchain_deepseek import ChatDeepSeek

from surefoot.tools import calculator

# As it comes, so with the SDK's two retries. Thinking is off: it does not pass reasoning back.
model = ChatDeepSeek(model="deepseek-flash", extra_body={"thinking": {"type": "disabled"}})
plain = create_agent(model, [calculator])
