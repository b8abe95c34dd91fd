//! Lists refused requests, and shows one.

use std::time::Duration;

use hookhaven_model::Body;
use hookhaven_model::text::start_of;
use hookhaven_services::error::if_readable;
use hookhaven_services::secrets::Secrets;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use utoipa::ToSchema;

use super::filter::{RefusedFilter, find, read};
use crate::inbound::refused::{Cause, Inspector, Kept, RequestId};
use crate::page::{Page, Paging};
use crate::{Caller, Context, OperationError, OperationResult, Permission};

/// How long a page of the list may spend on diagnoses.
const DIAGNOSING: Duration = Duration::from_secs(4);
const LARGEST_SHOWN: usize = 256 * 1024;

/// A request that intake refused and kept.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RefusedItem {
    pub id: String,
    pub source: String,
    /// The tenant that it came for, at a source with `tenants`.
    pub tenant: Option<String>,
    pub arrived_at: Timestamp,
    pub expires_at: Timestamp,
    /// What intake answered.
    pub status: u16,
    /// The body's length in bytes.
    pub size: usize,
    /// Whether it is authentic, and waits for a retry.
    pub waiting: bool,
    /// Why it was not taken when it was last verified.
    pub cause: Cause,
    /// The same in words.
    pub reason: String,
    /// Under the present secrets and settings. A list leaves it null for a large body.
    pub diagnosis: Option<RefusedDiagnosis>,
}

/// The likely cause of a refusal.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RefusedDiagnosis {
    /// A fixed word, such as `wrong_secret`, `other_source_secret` or `body_changed`.
    pub cause: String,
    /// The cause and its fix.
    pub message: String,
}

/// A refused request with its content. That is unverified, and each signature and token in it is hidden.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RefusedDetail {
    #[serde(flatten)]
    pub item: RefusedItem,
    pub method: String,
    pub query: String,
    /// Each is a name and its value.
    #[schema(value_type = Vec<Vec<String>>)]
    pub headers: Vec<(String, String)>,
    /// Up to 256 KiB, with U+FFFD for what is not text.
    pub body: String,
    /// Whether the body goes on beyond that.
    pub body_cut: bool,
}

/// One page of the kept requests, each with its diagnosis.
pub async fn list(
    context: &Context,
    secrets: &Secrets,
    caller: &Caller,
    filter: &RefusedFilter,
    paging: &Paging,
) -> OperationResult<Page<RefusedItem>> {
    caller.require(Permission::Read)?;
    let Page { items: found, next, examined, unreadable, .. } = find(context, filter, paging).await?;
    let mut items = Vec::new();
    if !found.is_empty() {
        let inspector = Inspector::new(context, secrets).await;
        let stop_at = Instant::now() + DIAGNOSING;
        for kept in found {
            let can_diagnose = matches!(kept.body, Body::Inline { .. }) && Instant::now() < stop_at;
            let loaded = if can_diagnose { if_readable(kept.load(context).await)? } else { None };
            let diagnosis = match loaded {
                Some(loaded) => Some(inspector.diagnose(context, &kept, &loaded).await),
                None => None,
            };
            items.push(RefusedItem::new(&kept, diagnosis));
        }
    }
    Ok(Page { unreadable, ..Page::new(items, next, examined) })
}

/// One kept request with its content.
pub async fn get(context: &Context, secrets: &Secrets, caller: &Caller, id: &str) -> OperationResult<RefusedDetail> {
    caller.require(Permission::Read)?;
    let id: RequestId = id.parse().map_err(OperationError::invalid)?;
    let gone =
        || OperationError::NotFound(format!("{id} is not kept. It may have been recovered, dismissed or erased"));
    let kept = read(context, &RefusedFilter::default(), id.key()).await?.ok_or_else(gone)?;
    let inspector = Inspector::new(context, secrets).await;
    let loaded = inspector.load(context, &kept).await?.ok_or_else(gone)?;
    let shown = inspector.show(&kept, &loaded);
    let body = String::from_utf8_lossy(&shown.body);
    Ok(RefusedDetail {
        item: RefusedItem::new(&kept, Some(inspector.diagnose(context, &kept, &loaded).await)),
        method: kept.method.clone(),
        query: shown.query,
        headers: shown.headers,
        body: start_of(&body, LARGEST_SHOWN).to_owned(),
        body_cut: body.len() > LARGEST_SHOWN,
    })
}

impl RefusedItem {
    fn new(kept: &Kept, diagnosis: Option<hookhaven_vendors::Diagnosis>) -> Self {
        Self {
            id: kept.id.to_string(),
            source: kept.source.clone(),
            tenant: kept.tenant.as_ref().map(ToString::to_string),
            arrived_at: kept.arrived_at,
            expires_at: kept.expires_at,
            status: kept.status,
            size: kept.size,
            waiting: kept.cause.needs_operator(),
            cause: kept.cause,
            reason: kept.reason.clone(),
            diagnosis: diagnosis
                .map(|found| RefusedDiagnosis { cause: found.cause.to_owned(), message: found.message }),
        }
    }
}
