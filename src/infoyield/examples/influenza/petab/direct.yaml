format_version: 2.0.0
model_files:
  direct:
    location: direct.xml
    language: sbml
parameter_files: [parameters.tsv]
condition_files: [conditions.tsv]
experiment_files: [experiments.tsv]
observable_files: [observables.tsv]
measurement_files: [simulated_titres.tsv]
