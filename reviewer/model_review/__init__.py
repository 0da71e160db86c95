"""The model's review. `pipeline.py` calls its steps in this order:

run.start_review            choose the models
search.ask.search           each model reads the diff and makes claims
proofs.verify.verify        each claim is quoted, run as a test and cross-examined
statements.check_statements what the author says is compared with what was found
fixes.propose.propose_fixes each reproduced finding gets a patch, which is run
fixes.joint.join_fixes      the patches are run together, and rewritten as one if they clash
run.finish_review           mask the secrets, and add what the review cost
"""
