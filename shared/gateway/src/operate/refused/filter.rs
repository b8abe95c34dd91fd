//! Which refused requests a request is about.

use hookhaven_model::Tenant;
use hookhaven_model::text::start_of;
use hookhaven_services::error::Result;
use hookhaven_services::store::{Hit, Key, Search, Stored};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::inbound::refused::{self, Cause, Kept, RequestId, Tag};
use crate::operate::activity::{Action, Change};
use crate::page::{Page, Paging, check_period, gather};
use crate::{Context, OperationError, OperationResult};

/// Conditions that must all hold. One that is left out holds for everything.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RefusedFilter {
    /// A source's name.
    pub source: Option<String>,
    /// The tenant that the request came for.
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub tenant: Option<Tenant>,
    #[param(inline)]
    pub cause: Option<Cause>,
    /// One request's id.
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub id: Option<RequestId>,
    /// The earliest time of arrival.
    pub since: Option<Timestamp>,
    /// The latest.
    pub until: Option<Timestamp>,
}

impl RefusedFilter {
    /// The sources that it takes, of those that have ever refused a request.
    pub(super) async fn sources(&self, context: &Context) -> OperationResult<Vec<String>> {
        let mut sources = refused::sources(context).await?;
        if let Some(name) = &self.source {
            sources.retain(|source| source.eq_ignore_ascii_case(name));
            if sources.is_empty() && context.config.source_named(name).is_none() {
                return Err(OperationError::invalid(format!("there is no source {:?}", start_of(name, 64))));
            }
        }
        Ok(sources)
    }

    /// The change that `action` makes to what the filter takes, for the activity log. Its `until` names the request.
    pub(super) fn change(&self, action: Action) -> Change {
        let details = [
            self.cause.map(|cause| format!("cause {cause}")),
            self.id.as_ref().map(|id| format!("id {id}")),
            self.since.map(|since| format!("since {since:.0}")),
            self.until.map(|until| format!("until {until:.0}")),
        ];
        Change::new(action)
            .source(&self.source)
            .tenant(&self.tenant)
            .details(details.into_iter().flatten())
            .step_of(format!("{self:?}"))
    }

    /// Whether it takes what has this cause, and arrived between `first` and `last`.
    pub(super) fn takes(&self, cause: Cause, first: Timestamp, last: Timestamp) -> bool {
        self.cause.is_none_or(|wanted| wanted == cause)
            && self.since.is_none_or(|since| since <= last)
            && self.until.is_none_or(|until| first <= until)
    }
}

pub(super) async fn find(
    context: &Context,
    filter: &RefusedFilter,
    paging: &Paging,
) -> OperationResult<Page<Stored<Kept>>> {
    check_period(filter.since, filter.until)?;
    let listings = filter.sources(context).await?.iter().map(|source| Kept::listing(source)).collect();
    let search = Search { since: filter.since, until: filter.until, ..paging.search(listings)? };
    if let Some(id) = &filter.id {
        return Ok(Page::whole(read(context, filter, id.key()).await?.into_iter().collect()));
    }
    let read = |hit: Hit| async move {
        if Tag::is_of(&hit.tag, filter.tenant.as_ref()) { read(context, filter, hit.key).await } else { Ok(None) }
    };
    Ok(gather(context, search, filter.cause.is_some() || filter.tenant.is_some(), read, |_| 1).await?)
}

pub(super) async fn read(context: &Context, filter: &RefusedFilter, key: Key) -> Result<Option<Stored<Kept>>> {
    Ok(context.table.get::<Kept>(&key).await?.filter(|kept| {
        !kept.is_erased()
            && filter.source.as_ref().is_none_or(|source| source.eq_ignore_ascii_case(&kept.source))
            && (filter.tenant.is_none() || filter.tenant == kept.tenant)
            && filter.takes(kept.cause, kept.arrived_at, kept.arrived_at)
    }))
}
