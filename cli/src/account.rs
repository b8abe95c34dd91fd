//! `--tenant` and `--secret`, for the commands that sign or verify as one account at a source.

use anyhow::Result;
use hookhaven_config::Source;
use hookhaven_model::Tenant;
use hookhaven_services::secrets::Secrets;
use hookhaven_vendors::{Secret, Verifier};

use crate::exit::wrong_call;
use crate::flags::{SecretsPlace, secret_reference};

/// A gateway never gives a tenant's secret back, so the user names it.
#[derive(clap::Args)]
pub struct AccountFlags {
    /// For a source with `tenants`: the tenant
    #[arg(long, allow_hyphen_values = true, requires = "secret")]
    pub tenant: Option<Tenant>,
    /// That tenant's secret: secret:NAME, env:NAME or file:PATH
    #[arg(long, value_name = "REFERENCE", requires = "tenant")]
    secret: Option<String>,
}

impl AccountFlags {
    /// The verifier and the secrets of the source, or of its tenant.
    pub async fn open(
        &self,
        source: &Source,
        place: &SecretsPlace,
        secrets: &Secrets,
    ) -> Result<(Verifier, Vec<Secret>)> {
        let name = &source.name;
        match (self.tenant.as_ref().zip(self.secret.as_ref()), source.tenants) {
            (None, false) if !source.verifier.needs_secret() => Ok((source.verifier.clone(), Vec::new())),
            (None, false) => Ok((source.verifier.clone(), place.signing_secrets(secrets, source).await?)),
            (Some((tenant, reference)), true) => {
                let reference = secret_reference(reference)?;
                Ok((source.verifier.for_tenant(tenant.as_str()), vec![place.get(secrets, &reference).await?]))
            }
            (None, true) => Err(wrong_call(format!("{name} has tenants. Add --tenant, and its secret as --secret"))),
            (Some(_), false) => Err(wrong_call(format!("{name} has no tenants. Leave out --tenant and --secret"))),
        }
    }
}
