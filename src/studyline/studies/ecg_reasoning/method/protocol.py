"""The multi-turn protocol. The chart comes with the first question, and the history always holds the right answers."""

from io import BytesIO

from studyline.evidence.figures import house_style
from studyline.learning.language.messages import Dialogue, Message, Prompt
from studyline.sources.ecg.leads import LEADS
from studyline.sources.ecg.signal import Ecg
from studyline.studies.ecg_delineation import plot
from studyline.studies.ecg_reasoning.data.samples import LETTERS, Question, Sample
from studyline.studies.ecg_reasoning.settings import Protocol

_OPENING = (
    "Read this 12-lead ECG as a cardiologist would, by the standard criteria. A large square is 0.2 seconds wide and "
    "0.5 mV high. Give a diagnosis only once the findings settle it."
)
_ONE, _SEVERAL = "Answer with the letter of the best option.", "Answer with the letters of all the options that apply."


def chart(ecg: Ecg, pixels: int) -> bytes:
    """A PNG, laid out as the benchmark's: limb leads on the left, chest leads on the right, and each at full length."""
    figure = plot(ecg, leads=[lead for lead in LEADS if lead in ecg.rows], columns=2)
    with house_style():
        figure.savefig(file := BytesIO(), format="png", dpi=pixels / figure.get_figwidth(), metadata={"Software": None})
    return file.getvalue()


def takes_several(asked: Question) -> bool:
    """Judged by the question alone, so that the instruction gives nothing away."""
    return asked.question_type == "lead_grounding" and len(asked.options) > 2


def interview(sample: Sample, image: bytes, protocol: Protocol) -> Dialogue[tuple[Sample, int]]:
    """Returns the sample with its replies, and the number of prompts that were too long for the model."""
    history: list[Message] = []
    replies, too_long = [], 0
    for asked in sample.questions:
        text, images = (asked.question, ()) if history else (f"{_OPENING}\n\n{asked.question}", (image,))
        listed = [f"{letter}: {option}" for letter, option in zip(LETTERS, asked.options, strict=False)]
        turn = Message("user", "\n".join([text, *listed, _SEVERAL if takes_several(asked) else _ONE]), images)
        choices = tuple(LETTERS[: len(listed)]) if protocol.letters_only and not takes_several(asked) else ()
        reply = yield Prompt((*history, turn), protocol.reply_tokens, choices)
        replies.append(reply.text)
        too_long += reply.ending == "too_long"
        # Earlier options are dropped, as in the authors' condensed chat.
        history += [Message("user", text, images), Message("assistant", ", ".join(asked.answer))]
    return sample.answered(replies), too_long
