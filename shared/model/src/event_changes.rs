//! The changes to a stored event. Each gives `None` where it does not apply.

use jiff::Timestamp;

use crate::{Body, Event, EventFields, Routing, Wake};

impl Event {
    /// With the outcome of its routing.
    pub fn routed(&self, outcome: &Routing) -> Option<Self> {
        self.is_pending().then(|| self.with_routing(outcome.clone()))
    }

    /// An event that could not be routed, with the outcome of a replay of its routing.
    pub fn rerouted(&self, outcome: &Routing) -> Option<Self> {
        (self.routing == Routing::Unrouted).then(|| self.with_routing(outcome.clone()))
    }

    /// A routed or ignored event, due to be routed once more. That adds deliveries and repeats none.
    pub fn routed_again(&self, now: Timestamp) -> Option<Self> {
        let is_routed = matches!(self.routing, Routing::Routed | Routing::Ignored);
        is_routed.then(|| self.with_routing(Routing::Pending(Wake::if_lost(now))))
    }

    /// Its wake, if the sweeper should look at it now.
    pub fn due_wake(&self, now: Timestamp) -> Option<Wake> {
        match self.routing {
            Routing::Pending(wake) if wake.at <= now => Some(wake),
            _ => None,
        }
    }

    /// After the sweeper has queued it again.
    pub fn woken(&self, now: Timestamp) -> Option<Self> {
        let wake = self.due_wake(now)?;
        Some(self.with_routing(Routing::Pending(wake.next(now))))
    }

    /// Without its content. It keeps `variant`, so that a resend is still recognised.
    pub fn erased(&self, variant: Option<String>, at: Timestamp) -> Option<Self> {
        let body = Body::Erased { at };
        let erased = EventFields { body, headers: Vec::new(), query: None, variant, ..self.0.clone() };
        (!self.is_erased()).then_some(Self(erased))
    }

    fn with_routing(&self, routing: Routing) -> Self {
        Self(EventFields { routing, ..self.0.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{at, event};

    #[test]
    fn only_the_first_routing_is_recorded_unless_it_failed() {
        let ignored = event().routed(&Routing::Ignored).unwrap();
        assert_eq!([ignored.routed(&Routing::Routed), ignored.rerouted(&Routing::Routed)], [None, None]);
        let unrouted = event().routed(&Routing::Unrouted).unwrap();
        assert_eq!(unrouted.rerouted(&Routing::Routed).unwrap().routing, Routing::Routed);
    }

    #[test]
    fn an_event_is_woken_only_while_it_is_overdue_and_less_often_each_time() {
        assert_eq!(event().woken(at(59)), None);
        let twice = event().woken(at(60)).unwrap().woken(at(120)).unwrap();
        assert_eq!(twice.routing, Routing::Pending(Wake { at: at(240), count: 2 }));
        assert_eq!(twice.routed(&Routing::Routed).unwrap().woken(at(240)), None);
    }
}
