"""What programs and pipeline files may rely on."""

import runpy


def test_nothing_public_is_lost_and_nothing_is_added_unnoticed(checkout):
    module = runpy.run_path(str(checkout / "tests/public_surface.py"))
    present, recorded = module["surface"](), module["recorded"]()
    assert sorted(recorded - present) == [], "A release promised these."
    assert sorted(present - recorded) == [], "If these are meant to be public for good, run `make generated`."
