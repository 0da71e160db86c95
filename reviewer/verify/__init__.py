"""Making a model's claims earn their place: grounding, proofs, cross-examination and disputes."""
