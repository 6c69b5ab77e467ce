# SPDX-License-Identifier: BSD-3-Clause
"""Boots a QEMU guest that sees this machine's files and has emulated cards."""

from .cache import LabError
from .guest import Guest, Job
from .machine import Machine

__all__ = ["Guest", "Job", "LabError", "Machine"]
