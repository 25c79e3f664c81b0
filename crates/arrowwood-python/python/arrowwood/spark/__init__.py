"""Arrowwood on Apache Spark. Every executor needs the same release of this package."""

from arrowwood.spark._predict import predict
from arrowwood.spark._rank import rank
from arrowwood.spark._train import train

__all__ = ["predict", "rank", "train"]
