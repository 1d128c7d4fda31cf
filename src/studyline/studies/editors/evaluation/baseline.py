"""The field's strong simple baseline: a linear SVM on character 2- to 4-grams."""

from typing import Any

import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC


def fit_svm(passages: pl.DataFrame) -> Any:
    """On the training passages. As in EDITORS' classifier, every author weighs the same."""
    training = passages.filter(part="training")
    grams = TfidfVectorizer(analyzer="char", ngram_range=(2, 4), sublinear_tf=True, min_df=2, lowercase=False)
    svm = make_pipeline(grams, LinearSVC(C=1, class_weight="balanced", random_state=0))
    return svm.fit(training["text"].to_list(), training["author"].to_list())
