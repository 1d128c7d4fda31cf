"""Running a study's rules as Great Expectations suites. Its results never hold a value from the data."""

import logging

import great_expectations as gx
import polars as pl
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.expectations.core.expect_column_values_to_be_between import ExpectColumnValuesToBeBetween
from great_expectations.expectations.core.expect_column_values_to_not_be_null import ExpectColumnValuesToNotBeNull
from great_expectations.expectations.expectation import Expectation

from studyline.evidence.rules import Rule, Suite
from studyline.orchestration.store import Verdict


def validate(given: Suite | list[Suite]) -> Verdict:
    suites = [given] if isinstance(given, Suite) else given
    logging.getLogger("great_expectations").setLevel(logging.ERROR)
    broken = [(rule, suite.describe(rule)) for suite in suites for rule in _broken_rules(suite)]
    return Verdict(
        expectations=sum(len(suite.rules) for suite in suites),
        faults=[message for rule, message in broken if rule.blocking],
        warnings=[message for rule, message in broken if not rule.blocking],
    )


def _broken_rules(suite: Suite) -> list[Rule]:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    # Numbered columns keep users' names out of its syntax, and give every rule an expectation of its own.
    columns = pl.DataFrame([suite.frame[rule.column].alias(str(index)) for index, rule in enumerate(suite.rules)])
    table = context.data_sources.add_pandas("studyline").add_dataframe_asset("table")
    batch = table.add_batch_definition_whole_dataframe("whole").get_batch(
        {"dataframe": columns.to_pandas(use_pyarrow_extension_array=True)}
    )
    expectations = [_expectation(rule, str(index)) for index, rule in enumerate(suite.rules)]
    outcome = batch.validate(gx.ExpectationSuite("rules", expectations=expectations), result_format="BOOLEAN_ONLY")
    passed = {
        result.expectation_config.kwargs["column"]
        for result in outcome.results
        if result.success and result.expectation_config
    }
    return [rule for index, rule in enumerate(suite.rules) if str(index) not in passed]


def _expectation(rule: Rule, column: str) -> Expectation:
    if rule.low is None and rule.high is None:
        return ExpectColumnValuesToNotBeNull(column=column)
    return ExpectColumnValuesToBeBetween(column=column, min_value=rule.low, max_value=rule.high, strict_min=rule.above)
