"""Prints a training's outcome so that a change of one bit shows."""

import hashlib

import torch


def print_fingerprint(losses, model):
    for loss in losses:
        print("loss", float(loss).hex())
    digest = hashlib.sha256()
    for tensor in (*model.state_dict().values(), torch.get_rng_state()):
        digest.update(tensor.contiguous().numpy())
    print("weights and random state", digest.hexdigest())
