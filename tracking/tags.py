"""The tags that tell our experiments, runs and model versions from the user's own in the same store."""

STUDY_TAG = "faircf.study"  # the study's id, on its experiment and its parent run
TRIAL_TAG = "trial"  # the trial's number, on its run and its model versions
PARENT_TAG = "mlflow.parentRunId"
