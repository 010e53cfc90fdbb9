"""Client for Fieldwork: ``Client().submit({"preset": "spring"}).wait().result``."""

from .client import Client
from .dataset import Dataset
from .errors import APIError, FieldworkError, JobFailed, NotANumber, ServerUnreachable
from .job import Job
from .sweep import Sweep

__all__ = [
    "APIError",
    "Client",
    "Dataset",
    "FieldworkError",
    "Job",
    "JobFailed",
    "NotANumber",
    "ServerUnreachable",
    "Sweep",
]
