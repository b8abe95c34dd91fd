//! Which account at a vendor a request's path names: a source, and for a source with `tenants`, a tenant.

use std::borrow::Cow;

use hookhaven_config::{Config, Source};
use hookhaven_model::Tenant;
use hookhaven_services::telemetry::Line;
use hookhaven_vendors::{PATH_TOKEN, Verifier};
use http::{HeaderMap, HeaderValue};
use percent_encoding::percent_decode_str;

use super::rejection::Rejection;

pub struct Account<'a> {
    pub source: &'a Source,
    pub tenant: Option<Tenant>,
    pub verifier: Cow<'a, Verifier>,
    /// The rest of the path, if that is where the source's token is.
    token: Option<HeaderValue>,
}

impl<'a> Account<'a> {
    /// The source's own account.
    pub(super) fn of(source: &'a Source) -> Self {
        Self { source, tenant: None, verifier: Cow::Borrowed(&source.verifier), token: None }
    }

    /// `path` is what follows `/in/`. A source's name may have any letter case, and a tenant's may not.
    pub fn in_path(config: &'a Config, path: &str) -> Option<Self> {
        Self::read(config, path).ok()
    }

    /// As [`Account::in_path`], with the reason if it names none.
    pub(super) fn read(config: &'a Config, path: &str) -> Result<Self, Rejection> {
        let mut steps = path.split('/').filter(|step| !step.is_empty());
        let name = steps.next().unwrap_or_default();
        // What follows the name may be a token, so it is never logged.
        let source = config.source_named(name).ok_or_else(|| Rejection::NoSuchSource(name.to_owned()))?;
        let has_token = source.verifier.has_token_in_path();
        let mut account = Self::of(source);
        if source.tenants {
            // Where a token is due, a lone step may be that token.
            let step = steps.next().filter(|_| !has_token || steps.clone().next().is_some());
            let tenant = step.and_then(|step| percent_decode_str(step).decode_utf8().ok()?.parse().ok());
            let tenant: Tenant = tenant.ok_or_else(|| Rejection::NoTenantInPath(source.path()))?;
            account.verifier = Cow::Owned(source.verifier.for_tenant(tenant.as_str()));
            account.tenant = Some(tenant);
        }
        let rest = steps.collect::<Vec<_>>().join("/");
        if !rest.is_empty() && !has_token {
            return Err(Rejection::NoSuchSource(format!("{name}/...")));
        }
        let token = Some(rest).filter(|rest| !rest.is_empty());
        account.token = token.and_then(|token| HeaderValue::try_from(Vec::from_iter(percent_decode_str(&token))).ok());
        Ok(account)
    }

    /// The request's headers with the token from its path, which is where the verifier looks for that.
    pub fn headers_with_token(&self, headers: &HeaderMap) -> Option<HeaderMap> {
        let (token, mut headers) = (self.token.clone()?, headers.clone());
        headers.insert(PATH_TOKEN, token);
        Some(headers)
    }

    /// A log line about it.
    pub fn line(&self, stage: &'static str) -> Line<'_> {
        Line { tenant: self.tenant.as_ref().map(Tenant::as_str), ..Line::source(stage, &self.source.name) }
    }
}
