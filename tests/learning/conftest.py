import pytest

from studyline.learning.language.messages import Message, Prompt


@pytest.fixture(scope="session")
def prompt():
    def make(text, images=(), **more):
        return Prompt((Message("user", text, images),), **more)

    return make


@pytest.fixture(scope="session")
def chat():
    def dialogue(opening, turns=3, max_tokens=6):
        """Each prompt drops the instruction that ended the one before. Returns the prompts and their replies."""
        messages, text, exchanges = (), opening, []
        for turn in range(turns):
            asked = Prompt((*messages, Message("user", f"{text} Answer briefly.")), max_tokens)
            reply = yield asked
            exchanges.append((asked, reply))
            messages, text = (*messages, Message("user", text), Message("assistant", reply.text)), f"And after {turn}?"
        return exchanges

    return dialogue
