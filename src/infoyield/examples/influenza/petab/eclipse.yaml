format_version: 2.0.0
model_files:
  eclipse:
    location: eclipse.xml
    language: sbml
parameter_files: [parameters.tsv, eclipse_parameters.tsv]
condition_files: [conditions.tsv]
experiment_files: [experiments.tsv]
observable_files: [observables.tsv]
measurement_files: [simulated_titres.tsv]
