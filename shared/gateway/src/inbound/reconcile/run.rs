//! What the three vendors' readers share: which events are wanted, which the table lacks, and how one is taken in.

use std::time::Duration;

use hookhaven_config::{Reconcile, Source, VendorApi};
use hookhaven_model::{Event, Message, WebhookId, routing};
use hookhaven_services::concurrency::{run_all, try_run_all};
use hookhaven_services::error::Error;
use hookhaven_services::queue::Queue;
use hookhaven_services::secrets::Secrets;
use hookhaven_services::store::Key;
use hookhaven_services::transport::Transport;
use hookhaven_vendors::{Identity, Secret};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;
use utoipa::ToSchema;

use super::reconciler::Reconciler;
use super::stripe::endpoint::Endpoint;
use crate::Context;
use crate::events::accept::accept;
use crate::events::{NewEvent, enqueue};

const AT_ONCE: usize = 16;
/// Nothing new is begun this close to the deadline. It is longer than a call to the vendor may take.
const STOP_MARGIN: Duration = Duration::from_secs(12);

/// An event that never arrived.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Missing {
    pub id: String,
    #[serde(rename = "type")]
    pub event_type: String,
    pub action: Action,
}

/// What was done about a missing event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Nothing, since this is a dry run.
    None,
    /// It was stored and queued.
    Recovered,
    /// The vendor has agreed to send it again.
    Requested,
    /// The vendor would not send it again.
    Refused,
    /// It was turned away for its size, and would be again.
    TooLarge,
}

/// An event made from what a vendor's API said.
pub(super) struct Fetched {
    pub identity: Identity,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// When it happened, and so when its webhook should have arrived.
    pub happened_at: Option<Timestamp>,
}

/// One invocation's work on one source.
pub(super) struct Run<'a> {
    pub context: &'a Context,
    pub queue: &'a dyn Queue,
    pub secrets: &'a Secrets,
    pub transport: &'a dyn Transport,
    pub source: &'a Source,
    pub settings: &'a Reconcile,
    pub api: &'a VendorApi,
    /// Nothing new is begun after this.
    pub stop_at: Timestamp,
    pub deadline: Timestamp,
    pub dry_run: bool,
    pub read: usize,
    pub missing: Vec<Missing>,
    /// The source's endpoints, which each run asks Stripe for once.
    pub stripe_endpoints: OnceCell<Vec<Endpoint>>,
    /// The access token that Shopify gave this run. It lasts an hour or more, and a run lasts under a minute.
    pub shopify_token: OnceCell<Secret>,
}

impl<'a> Run<'a> {
    /// A run, if the source is set to be reconciled.
    pub fn new(reconciler: &'a Reconciler, source: &'a Source, deadline: Timestamp) -> Option<Self> {
        let (settings, api) = (source.reconcile.as_ref()?, source.api.as_ref()?);
        let stop_at = deadline - STOP_MARGIN;
        Some(Self {
            context: &reconciler.context,
            queue: &*reconciler.queue,
            secrets: &reconciler.secrets,
            transport: &*reconciler.transport,
            source,
            settings,
            api,
            stop_at,
            deadline,
            dry_run: false,
            read: 0,
            missing: Vec::new(),
            stripe_endpoints: OnceCell::new(),
            shopify_token: OnceCell::new(),
        })
    }

    pub fn wants(&self, event_type: &str) -> bool {
        match &self.settings.types {
            Some(types) => types.matches(event_type),
            None => !routing::takers(&self.context.config, &self.source.name, event_type).is_empty(),
        }
    }

    /// Those of `rows` whose event the table does not have.
    async fn not_stored<T>(&self, rows: Vec<T>, id: impl Fn(&T) -> WebhookId) -> Result<Vec<T>, Error> {
        let has = async |key: Key| Ok(self.context.table.get::<Event>(&key).await?.is_some());
        let reads: Vec<_> = rows.iter().map(|row| has(Key::event(&id(row)))).collect();
        without(rows, reads).await
    }

    /// Stores and queues those of `events` that the table lacks. A webhook that gets there first wins.
    pub async fn recover(&mut self, events: Vec<Fetched>) -> Result<(), Error> {
        let (context, source) = (self.context, self.source.name.as_str());
        let key = |Fetched { identity, .. }: &Fetched| {
            WebhookId::of(source, identity.id.as_deref().unwrap_or_default(), identity.qualifier.as_deref())
        };
        let events = self.not_stored(events, key).await?;
        if self.dry_run {
            self.missing.extend(events.into_iter().map(|Fetched { identity, .. }| Missing {
                id: identity.id.unwrap_or_default(),
                event_type: identity.event_type.unwrap_or_default(),
                action: Action::None,
            }));
            return Ok(());
        }
        let new = events.iter().map(|Fetched { identity, headers, body, happened_at }| {
            NewEvent::recovered(source, identity.clone(), headers, body, *happened_at)
        });
        let accepted = run_all(AT_ONCE, new.map(|new| accept(context, new))).await;
        let mut messages = Vec::new();
        for event in accepted.iter().flatten().filter(|accepted| accepted.is_new).map(|accepted| &accepted.event) {
            messages.push(Message::route(event, &self.context.config));
            let (id, event_type) = (event.id.clone(), event.event_type.clone());
            self.missing.push(Missing { id, event_type, action: Action::Recovered });
        }
        enqueue(context, self.queue, &messages, Duration::ZERO).await;
        accepted.into_iter().try_for_each(|accepted| accepted.map(drop))
    }
}

/// `rows` without those whose check says yes.
pub(super) async fn without<T>(
    rows: Vec<T>,
    checks: Vec<impl Future<Output = Result<bool, Error>> + Send>,
) -> Result<Vec<T>, Error> {
    let answers = try_run_all(AT_ONCE, checks).await?;
    Ok(rows.into_iter().zip(answers).filter_map(|(row, is_left_out)| (!is_left_out).then_some(row)).collect())
}
