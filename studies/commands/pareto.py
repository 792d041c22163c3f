"""`faircf pareto`."""

from studies.api.running import run_study
from studies.commands.common import command_for
from studies.commands.summary import print_study
from studies.domains.ratings.flags import FLAGS

app = command_for("pareto", run_study, print_study, FLAGS.groups, FLAGS.read, of_study=FLAGS)
