//! Runs a recipe from the text of docs/recipes.md, with the part of a runner that it needs.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::job::Job;
use crate::files::write;
use crate::shell::Run;
use crate::workspace::repository;

const ACTION: &str = "org/setup-cuda@v1";

pub enum RecipeStep {
    /// With its inputs.
    SetupCuda(BTreeMap<String, String>),
    Script(String),
}

/// The steps under each heading.
pub fn read_all() -> Result<BTreeMap<String, Vec<RecipeStep>>> {
    let page = fs::read_to_string(repository().join("docs/recipes.md"))?;
    let mut recipes = BTreeMap::new();
    for section in page.split("\n## ").skip(1) {
        let (heading, text) = section.split_once('\n').context("an empty section")?;
        let [_, block, _] = text.split("```").collect::<Vec<_>>()[..] else {
            bail!("`{heading}` must have one block of code");
        };
        recipes.insert(heading.to_owned(), steps_in(block)?);
    }
    Ok(recipes)
}

fn steps_in(block: &str) -> Result<Vec<RecipeStep>> {
    let (language, code) = block.split_once('\n').context("an empty block")?;
    if language == "dockerfile" {
        let commands = code.lines().filter_map(|line| line.strip_prefix("RUN "));
        return Ok(commands
            .map(|line| RecipeStep::Script(line.into()))
            .collect());
    }
    let yaml: Value = serde_yaml::from_str(code)?;
    // GitLab runs a job's lines in one shell.
    if let Some(lines) = yaml["build"]["script"].as_array() {
        let lines: Vec<_> = lines.iter().filter_map(Value::as_str).collect();
        return Ok(vec![RecipeStep::Script(lines.join("\n"))]);
    }
    let mut steps = Vec::new();
    for step in yaml.as_array().context("no list of steps")? {
        if let Some(script) = step["run"].as_str() {
            steps.push(RecipeStep::Script(script.to_owned()));
        } else if let Some(inputs) = step["with"].as_object()
            && step["uses"] == ACTION
        {
            let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
            let inputs = inputs
                .iter()
                .map(|(name, value)| (name.clone(), text(value)));
            steps.push(RecipeStep::SetupCuda(inputs.collect()));
        } else {
            bail!("cannot run the step {step}");
        }
    }
    Ok(steps)
}

/// A job that runs in a fresh copy of one of the test projects.
pub struct Runner<'a> {
    job: &'a Job,
    /// The folder of the copy, and of the runner's own files beside it.
    name: String,
    project: String,
    pub variables: BTreeMap<String, String>,
    /// They take the place of the recipe's.
    pub inputs: BTreeMap<String, String>,
    pub outputs: BTreeMap<String, String>,
}

impl<'a> Runner<'a> {
    /// `project` is a folder of tests/projects, or `.` for all of them.
    pub fn new(job: &'a Job, project: &str) -> Result<Self> {
        let name = format!("run-{}", fastrand::u32(..));
        let projects = repository().join("tests/projects");
        crate::cmd!("cp", "-r", projects, job.path(&name)).run()?;
        fs::create_dir(job.path(&name).join("temp"))?;
        let mut runner = Self {
            job,
            name,
            project: project.to_owned(),
            variables: BTreeMap::new(),
            // The mirror's releases are not those of the catalog.
            inputs: BTreeMap::from([("check-latest".into(), "true".into())]),
            outputs: BTreeMap::new(),
        };
        let temp = job.path(&runner.name).join("temp");
        runner.set("RUNNER_TEMP", temp.display());
        runner.set("PATH", job.search_path());
        Ok(runner)
    }

    pub fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.variables.insert(name.into(), value.to_string());
        self
    }

    pub fn add_to_path(&mut self, dir: impl std::fmt::Display) -> &mut Self {
        self.set("PATH", format!("{dir}:{}", self.variables["PATH"]))
    }

    pub fn input(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.inputs.insert(name.into(), value.to_string());
        self
    }

    /// Lets pip reach its index, and takes CUDA from there.
    pub fn use_wheels(&mut self) -> &mut Self {
        for (name, value) in std::env::vars() {
            if !["LD_LIBRARY_PATH", "LIBRARY_PATH"].contains(&name.as_str()) {
                self.variables.entry(name).or_insert(value);
            }
        }
        self.inputs.remove("check-latest");
        self.set("SETUP_CUDA_SOURCE", "wheels")
    }

    /// Returns what its scripts print.
    pub fn run(&mut self, heading: &str) -> Result<String> {
        let mut printed = String::new();
        for step in read_all()?.get(heading).context("no such recipe")? {
            let output = match step {
                RecipeStep::SetupCuda(inputs) => self.set_up(inputs).map(|()| String::new()),
                RecipeStep::Script(script) => self.script(script).read_stdout(),
            };
            printed += &output.with_context(|| format!("in the recipe `{heading}`"))?;
        }
        Ok(printed)
    }

    /// A later step of the same job.
    pub fn script(&self, script: &str) -> Command {
        let mut command = self.job.script(script);
        command
            .envs(&self.variables)
            .current_dir(self.job.path(&self.name).join(&self.project));
        command
    }

    pub fn set_up(&mut self, inputs: &BTreeMap<String, String>) -> Result<()> {
        let mut step = self.script("setup-cuda action main");
        for (name, value) in inputs.iter().chain(&self.inputs) {
            step.env(format!("INPUT_{}", name.to_uppercase()), value);
        }
        let files = ["GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH"]
            .map(|name| (name, self.job.path(&self.name).join(name)));
        for (name, file) in &files {
            write(file, "")?;
            step.env(name, file);
        }
        step.run_quietly()?;
        let [variables, outputs, path] = files.map(|(_, file)| fs::read_to_string(file));
        self.variables
            .extend(testkit::file_command::records(&variables?));
        self.outputs = testkit::file_command::records(&outputs?);
        for dir in path?.lines() {
            self.add_to_path(dir);
        }
        Ok(())
    }
}
