"""The study of fairness to users: FairCF and its rivals on ratings or clicks."""
