//! A batch in an envelope is split into requests that its vendor could have sent, and no event hides behind another.

use crate::support::*;

fn bodies(call: &Call) -> Vec<String> {
    call.items().into_iter().map(|item| String::from_utf8(item.body).unwrap()).collect()
}

#[test]
fn each_item_keeps_its_envelope_and_is_the_same_event_when_it_comes_alone() {
    let envelope = |events: &str| format!(r#"{{ "destination":"U1", "events": [{events}], "n": 1.10}}"#);
    let events = [r#"{"webhookEventId":"a","type":"follow"}"#, r#"{"webhookEventId":"b", "type":"message"}"#];
    let batch = Call::signed("line", envelope(&events.join(" ,\n")));
    assert_eq!(bodies(&batch), events.map(envelope));
    for (item, event) in batch.items().into_iter().zip(events) {
        let alone = Call::signed("line", envelope(event));
        assert!(!alone.event().is_batch() && alone.identity() == item.identity && item.identity.id.is_some());
    }
}

#[test]
fn batch_too_large_to_split_is_not_named_after_its_first_event() {
    let events = [r#"{"webhookEventId":"a"}"#; 20].join(",");
    let call = Call::signed("line", format!(r#"{{"destination":"{}","events":[{events}]}}"#, "x".repeat(1 << 20)));
    assert_eq!((call.event().is_batch(), call.identity().id), (false, None));
}

#[test]
fn xeros_events_get_their_own_types_and_ids() {
    let event = |category| format!(r#"{{"eventDateUtc":"t","eventCategory":"{category}","eventType":"UPDATE"}}"#);
    let items = Call::signed("xero", format!(r#"{{"events":[{},{}]}}"#, event("INVOICE"), event("CONTACT"))).items();
    assert_eq!(
        [&items[0], &items[1]].map(|item| item.identity.event_type.clone()),
        ["INVOICE.UPDATE", "CONTACT.UPDATE"].map(some)
    );
    assert!(items[0].identity.id.is_some() && items[0].identity.id != items[1].identity.id);
}

#[test]
fn metas_entries_and_changes_are_split_and_an_entry_with_two_lists_stays_whole() {
    let page = |entries: &str| format!(r#"{{"object":"page","entry":[{entries}]}}"#);
    let changes = |list: &str| format!(r#"{{"id":"1","time":5,"changes":[{list}]}}"#);
    let mixed = r#"{"id":"2","time":5,"changes":[{"value":3},{"value":4}],"messaging":[{"timestamp":1}]}"#;
    let call = Call::signed("meta", page(&[&changes(r#"{"value":1},{"value":2}"#), mixed].join(",")));
    assert_eq!(bodies(&call), [page(&changes(r#"{"value":1}"#)), page(&changes(r#"{"value":2}"#)), page(mixed)]);
    assert!(call.items().iter().all(|item| item.identity.id.is_some() && item.identity.event_type == some("page")));
    assert_eq!(call.identity().event_type, some("page"), "it keeps its type if the source does not split it");
    assert!(!Call::signed("meta", page(mixed)).event().is_batch());
    assert!(!Call::signed("meta", page(&changes(&["{}"; 1001].join(",")))).event().is_batch());
}

#[test]
fn items_are_read_one_at_a_time_as_they_were_written() {
    let elements = [r#"{"a": [1, {"b": "],"}]}"#, "1.50", "null", r#""\ud800""#, "[ ]", "true"];
    let body = format!("\u{feff} [ {} ]\r\n", elements.join(" ,\r\n"));
    let hubspot = verifier("hubspot");
    let found: Vec<_> = hubspot.item_bodies(body.as_bytes()).unwrap().collect();
    assert_eq!(found, elements.map(str::as_bytes));
    assert_eq!(hubspot.count_items(b"[1,2,null]"), Some(3));
    for single in ["[]", "[ ]", "{}", "[1,", "[1] 2", "\"[1]\""] {
        assert_eq!(hubspot.count_items(single.as_bytes()), None, "{single}");
    }
}
