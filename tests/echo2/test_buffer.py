from hypothesis import given, settings
from hypothesis import strategies as st

from studyline.studies.echo2.method.buffer import Buffer, scheduled_version
from studyline.studies.echo2.settings import Staleness


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 5), st.integers(1, 6), st.integers(1, 4), st.booleans(), st.randoms(use_true_random=True))
def test_in_any_order_of_events_it_ends_within_the_bound_and_loses_count_of_nothing(
    bound, period, jobs, repeatable, random
):
    staleness = Staleness(bound=bound, publish_every=min(period, bound + 1), repeatable=repeatable)
    buffer, out, used, delivered = Buffer(staleness, jobs, steps=12), [], [], 0
    for _ in range(20_000):
        published = range(0, buffer.step + 1, staleness.period)
        match random.choice(["issue", "issue", "deliver", "deliver", "withdraw", "take"]):
            case "issue":
                out += filter(None, [buffer.issue(published[: random.randint(0, len(published))])])
            case "deliver" if out:
                buffer.deliver(ticket := out.pop(random.randrange(len(out))), ticket.number)
                delivered += 1
            case "withdraw" if out:
                buffer.withdraw(out.pop(random.randrange(len(out))))
            case "take" if taken := buffer.take():
                assert len(taken) == jobs
                assert all(0 <= buffer.step - 1 - ticket.version <= bound for ticket in taken)
                used += taken.values()
        produced, *others = buffer.counts().values()
        assert delivered == produced == sum(others)
        if buffer.step == 12:
            break
    assert len(set(used)) == 12 * jobs
    assert not repeatable or used == list(range(12 * jobs))


def test_a_repeatable_run_uses_the_oldest_snapshot_allowed():
    assert [scheduled_version(step, Staleness(bound=3)) for step in range(9)] == [0, 0, 0, 0, 2, 2, 4, 4, 6]
    assert [scheduled_version(step, Staleness(bound=0)) for step in range(3)] == [0, 1, 2]
