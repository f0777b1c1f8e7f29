"""Rebuild datasets/emulator.npz from datasets/labels.parquet. Needs the `train` extra."""

import hashlib

from emulator.cmb.network import Architecture
from emulator.cmb.predictor import KIND
from emulator.cmb.training import train
from emulator.scaffold.fit import Recipe
from mcmc_driver.scans.table import read_labels
from mcmc_driver.storage import save_arrays, shipped, versions

if __name__ == "__main__":
    source = shipped("labels.parquet")
    predictor = train(read_labels(source), Architecture(), Recipe())
    provenance = {
        "script": "scripts/train_emulator.py",
        "versions": versions("keras"),
        "labels_sha256": hashlib.sha256(source.read_bytes()).hexdigest(),
    }
    save_arrays(shipped("emulator.npz"), KIND, predictor.weights, {**predictor.header, **provenance})
