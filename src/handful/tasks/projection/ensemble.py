"""STOPGAP: the old home of two names."""

from handful.tasks.projection.estimator import ProjectionEnsemble as ProjectionEnsemble
from handful.tasks.projection.mining import mine as mine
