//! `hookhaven deploy`: packages a config with prebuilt functions, and deploys them with the SAM CLI.
//!
//! Everything that can be refused is refused before the stack changes.

mod account;
mod concurrency;
mod look_ahead;
mod names;
mod parameters;
mod release;
mod sam;
mod secret_rights;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use hookhaven_config::{Config, SecretRef, Source};
use hookhaven_services::aws::Aws;
use hookhaven_services::secrets::{Secrets, Vault};
use hookhaven_vendors::standard;

use crate::flags::stack_name;
use crate::output;
use account::{Account, Parameters};
use release::Package;
use sam::Sam;

/// Deploy the gateway to your AWS account, or update it
#[derive(clap::Args)]
pub struct Args {
    /// Deploy hookhaven.NAME.toml as the stack hookhaven-NAME, with secrets of its own
    #[arg(long, value_name = "NAME", value_parser = environment)]
    env: Option<String>,
    /// The config [default: that of --env, or else $HOOKHAVEN_CONFIG or hookhaven.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Set a parameter of the template. The stack keeps it in later deploys
    #[arg(long, value_name = "KEY=VALUE", value_parser = parameters::parse)]
    parameter: Vec<(String, String)>,
    /// The folder with template.yaml and functions/ [default: the one that holds this program]
    #[arg(long, value_name = "DIR")]
    release: Option<PathBuf>,
    /// Deploy without asking, even if a source or destination is removed
    #[arg(long, short)]
    yes: bool,
    /// Deploy nothing, and print the parameters that the config needs in this stack, for `sam deploy --parameter-overrides`
    #[arg(long, value_name = "STACK", value_parser = stack_name, conflicts_with_all = ["parameter", "sam"])]
    print_parameters: Option<String>,
    /// More arguments for `sam deploy`, such as --tags or --s3-bucket
    #[arg(last = true, value_name = "SAM ARGUMENTS")]
    sam: Vec<String>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let stack = args.env.as_ref().map_or("hookhaven".into(), |env| format!("hookhaven-{env}"));
    let usual_file = match &args.env {
        Some(env) => format!("hookhaven.{env}.toml").into(),
        None => std::env::var_os("HOOKHAVEN_CONFIG").unwrap_or("hookhaven.toml".into()),
    };
    let file = args.config.unwrap_or(usual_file.into());
    let config = Config::load(&file)?;
    config.check_deployable()?;
    crate::scripts::check(&config).await?;
    if !is_emulated() {
        config.check_reachable_from_aws()?;
    }
    for warning in config.warnings() {
        output::note(format_args!("warning: {warning}"));
    }
    if let Some(stack) = &args.print_parameters {
        let aws = Aws::from_environment().await;
        let derived = parameters::derived(&config, &aws, &Account::of(&aws).await?, stack).await?;
        output::line(Vec::from_iter(parameters::overrides(&derived)).join(" "))?;
        return Ok(ExitCode::SUCCESS);
    }
    sam::check_arguments(&args.sam)?;
    let package = Package::assemble(args.release, &config, &file)?;
    if !is_emulated() {
        package.programs().try_for_each(|(function, program)| look_ahead::check_glibc(function, &program?))?;
    }

    let aws = Arc::new(Aws::from_environment().await);
    let account = Account::of(&aws).await?;
    let derived = parameters::derived(&config, &aws, &account, &stack).await?;
    let parameters = parameters::all(&config, derived, &package, args.parameter)?;
    let sam = Sam { stack: &stack, region: &account.region, folder: package.folder() };

    let outputs = sam.outputs()?;
    let is_unfinished = outputs.as_ref().is_some_and(Parameters::is_empty);
    let outputs = outputs.unwrap_or_default();
    look_ahead::check(&config, &parameters, &outputs)?;
    let removals = names::removals(outputs.get(names::PARAMETER).map_or("", String::as_str), &config);
    for removal in &removals {
        output::note(format_args!("warning: {removal}"));
    }
    if !removals.is_empty() && !args.yes {
        output::confirm("Deploy anyway?")?;
    }

    output::line(format_args!(
        "Deploying {} as {stack}, to account {} in {}.",
        file.display(),
        account.id,
        account.region
    ))?;
    if is_unfinished {
        sam.delete_if_never_created(&parameters, &args.sam)?;
    }
    sam.deploy(&parameters, &args.sam)?;
    if args.sam.iter().any(|argument| argument == "--no-execute-changeset") {
        return Ok(ExitCode::SUCCESS);
    }

    let url = sam.outputs()?.and_then(|mut outputs| outputs.remove("Url"));
    let url = url.with_context(|| format!("the stack {stack} was not created"))?;
    list_urls(&config, &url)?;
    let secrets = Secrets::new(Vault::of_stack(&stack), aws);
    provide_admin_key(&config, &secrets, &stack).await?;
    list_missing_secrets(&config, &secrets, &stack).await?;
    Ok(ExitCode::SUCCESS)
}

/// Whether AWS is an emulator on this machine, whose functions can reach this machine's other servers.
fn is_emulated() -> bool {
    let endpoint = std::env::var("AWS_ENDPOINT_URL").ok().and_then(|url| url.parse().ok());
    endpoint.is_some_and(|url| hookhaven_vendors::is_loopback(&url))
}

/// The name goes into a stack's name, a file's name and an SSM path.
fn environment(name: &str) -> Result<String> {
    let is_valid = (1..=32).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    ensure!(is_valid, "write 1 to 32 letters, digits and `-`, such as staging");
    Ok(name.into())
}

fn list_urls(config: &Config, url: &str) -> Result<()> {
    let open = config.sources.values().filter(|source| !source.retired);
    output::line("")?;
    output::table(
        ["Source", "URL to give its vendor"],
        open.map(|source: &Source| [source.name.clone(), format!("{url}{}", source.path())]),
    )?;
    output::line("")?;
    output::line(format_args!("The console is at {url}/console. For the commands:"))?;
    output::line(format_args!("  export HOOKHAVEN_URL={url}"))
}

/// Stores a first admin key, unless some admin key may already exist, and says how to get it.
async fn provide_admin_key(config: &Config, secrets: &Secrets, stack: &str) -> Result<()> {
    let keys = &config.api.admin_keys;
    let lookups = secrets.get_each(keys).await;
    let none_set = lookups.iter().all(|lookup| lookup.as_ref().is_err_and(|error| error.is_unset()));
    let usable = keys.iter().zip(&lookups).find_map(|(key, lookup)| match key {
        SecretRef::Stored(name) if none_set || lookup.is_ok() => Some(name),
        _ => None,
    });
    let Some(name) = usable else { return Ok(()) };
    output::line(format_args!("  export HOOKHAVEN_KEY=$(hookhaven secret get {name} --stack {stack})"))?;
    if none_set {
        let key = standard::secret_from(rand::random());
        secrets.set(name, &key).await.context("the stack is deployed, but has no admin key")?;
        output::line("That is a new admin key, which this deploy generated.")?;
    }
    Ok(())
}

async fn list_missing_secrets(config: &Config, secrets: &Secrets, stack: &str) -> Result<()> {
    let mut seen = BTreeSet::new();
    let distinct = config.secret_refs().into_iter().filter(|&(_, reference)| seen.insert(reference));
    let (keys, references): (Vec<_>, Vec<_>) = distinct.map(|(key, reference)| (key, reference.clone())).unzip();
    let mut missing = Vec::new();
    for ((key, reference), lookup) in keys.iter().zip(&references).zip(secrets.get_each(&references).await) {
        let Err(error) = lookup else { continue };
        // A vendor issues a source's secrets, and a receiver the value of its header. The rest are ours to choose.
        let ours = key.starts_with("api.") || (key.starts_with("destinations.") && key.ends_with(".secrets"));
        missing.push(match reference {
            SecretRef::Stored(name) if error.is_unset() => {
                format!("hookhaven secret {} {name} --stack {stack}  # {key}", if ours { "generate" } else { "set" })
            }
            _ => format!("# {key}: {error}"),
        });
    }
    if !missing.is_empty() {
        output::line("")?;
        output::line("Secrets still to set. A source with none answers 503:")?;
    }
    missing.iter().try_for_each(|line| output::line(format_args!("  {line}")))
}
