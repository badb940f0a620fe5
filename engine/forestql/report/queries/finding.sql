select feature, sentence, prediction_without, prediction_with
from fql.findings({model}, 'report_rows', {feature}, targets := {targets})
where output = {output}
