//! Each mistake gets its line, the offending text and the fix, and never shows a secret.

use hookhaven_config::Config;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{APP, EXAMPLE, STRIPE, parse};

#[track_caller]
fn refused(text: &str, line: usize, expected: &str) -> String {
    let error = Config::parse(text).expect_err(text);
    let message = error.to_string();
    assert!(error.line() == Some(line) && message.contains(expected), "wanted line {line} and {expected:?}: {message}");
    message
}

#[test]
fn source_with_tenants_takes_nothing_that_belongs_to_one_account() {
    const SHOPS: &str = "[sources.shops]\nvendor = 'stripe'\ntenants = true\n";
    refused(&format!("{SHOPS}secrets = ['secret:s']"), 4, "`hookhaven tenants set shops TENANT`");
    refused(&format!("{SHOPS}api_key = 'secret:k'"), 4, "is for one account");
    let signs = "[destinations.app]\nurl = 'https://app.example.com'\nsources = ['shops']\nsign = 'vendor'";
    assert!(Config::parse(&format!("{SHOPS}{signs}")).unwrap_err().to_string().contains("each of its tenants"));
}

#[test]
fn reply_from_needs_a_destination_that_intake_can_attempt_at_once() {
    const URL: &str = "url = 'https://bot.example.com'\nsecrets = ['secret:bot']";
    for (vendor, in_source, in_bot, expected) in [
        ("slack", "reply_from = 'bott'", URL, "Did you mean `bot`?"),
        ("slack", "reply_from = true", URL, "name the destination"),
        ("slack", "reply_within = '2s'", URL, "needs `reply_from`"),
        ("slack", "reply_from = 'bot'\nreply_within = '30s'", URL, "to 25s"),
        ("slack", "reply_from = 'bot'\ndedupe = { body = true }", URL, "cannot go with `reply_from`"),
        ("github", "reply_from = 'bot'", URL, "Add `reply_types`"),
        ("slack", "reply_from = 'bot'", "handler = 'bot'", "needs a `url`"),
        ("slack", "reply_from = 'bot'", format!("{URL}\nsources = ['stripe']").as_str(), "Add that source"),
        ("slack", "reply_from = 'bot'", format!("{URL}\nrate = '1/s'").as_str(), "at once and unchanged"),
    ] {
        let chat = format!("[sources.chat]\nvendor = '{vendor}'\nsecrets = ['secret:chat']\n{in_source}");
        let error = Config::parse(&format!("{STRIPE}{chat}\n[destinations.bot]\n{in_bot}")).unwrap_err();
        assert!(error.line().is_some() && error.to_string().contains(expected), "{expected}: {error}");
    }
}

#[test]
fn mistake_in_a_source_is_explained() {
    for (line, expected) in [
        ("tolerence = '5m'", "line 4: sources.stripe.tolerence: unknown key. Did you mean `tolerance`?"),
        ("retention = '5d'", "Move it above the first [heading]"),
        ("tolerance = '0s'", "sources.stripe.tolerance = \"0s\": must be from 1s to 30d"),
        ("tolerance = 300", "= 300: write a number and a unit"),
        ("tolerance = 5m", "tolerance = 5m: not valid TOML"),
        ("tolerance = “5m”", "Use straight quotes"),
        ("api_key =\u{a0}'secret:k'", "no-break"),
        ("split = 'no'", "must be true or false, but is text"),
        ("ignore = ['a.b, c.d']", "give each type its own quotes"),
        ("allow_ips = []", "the list is empty"),
        ("allow_ips = ['strip']", "Did you mean `stripe`?"),
        ("allow_ips = ['10.0.0.0/33']", "write an address or a network"),
        ("verify_token = 'secret:t'", "no handshake that uses it"),
        ("dedupe = { body = true, window = '36d' }", "must be from 1s to 35d"),
        ("dedupe = { body = true, fields = ['/id'] }", "cannot go with `fields`"),
        ("dedupe = { fields = [] }", "name a field"),
        ("dedupe = { fields = ['data.id'] }", "fields = \"data.id\""),
        ("expect = [{ days = 'Mon' }]", "`every` is missing"),
        ("expect = [{ every = '1h', zone = 'Europe/Berln' }]", "Did you mean `Europe/Berlin`?"),
        ("expect = [{ every = '1h', zone = 'tokyo' }]", "Did you mean `Asia/Tokyo`?"),
        ("expect = [{ every = '1h', days = 'Mo-Fr' }]", "such as \"Mon-Fri\""),
        ("expect = [{ every = '1h', hours = '9am-5pm' }]", "24-hour clock"),
        ("expect = [{ every = '1h', hours = '09:00-09:00' }]", "leave `hours` out"),
        ("reconcile = {}", "Add api_key"),
        ("reconcile = { hook_id = 1 }", "unknown key"),
        ("api_url = 'http://api.example.com'\napi_key = 'secret:k'", "Use https://"),
    ] {
        refused(&format!("{STRIPE}{line}"), 4, expected);
    }
}

#[test]
fn mistake_in_a_destination_is_explained() {
    for (line, expected) in [
        ("sources = ['strpe']", "sources = \"strpe\": unknown source. Did you mean `stripe`?"),
        ("sources = ['outbound']", "unknown source"),
        ("types = []", "the list is empty"),
        ("handler = 'h'", "cannot go with `url`"),
        ("timeout = '61s'", "must be from 1ms to 1m"),
        ("retry = ['20d', '11d']", "add up to 31d"),
        ("retry = { attempts = 52 }", "from 1 to 51"),
        ("retry = { attempts = 3, base = '1m', max = '1s' }", "must be from 1m"),
        ("rate = '2001/s'", "at most 2000/s"),
        ("rate = '0/s'", "a count above zero"),
        ("rate = '5/d'", "such as \"20/s\""),
        ("rate = 20", "such as \"20/s\""),
        ("concurrency = 0", "from 1 to 100"),
        ("concurrency = 101", "from 1 to 100"),
        ("breaker = { on = 'timeout' }", "Did you mean `timeouts`?"),
        ("permanent_statuses = [200]", "from 300 to 599"),
        ("headers = { Webhook-Id = 'secret:x' }", "sets this header itself"),
        ("headers = { X-A = 'secret:x', x-a = 'secret:y' }", "set twice"),
        ("order = { key = '/id' }", "`version` is missing"),
        ("filters = [{ field = '/a' }]", "add a condition"),
        ("filters = [{ field = '/a', equals = [1, 2] }]", "use `one_of`"),
        ("filters = [{ field = '/a', at_least = 2, at_most = 1 }]", "no event would pass"),
        ("fetch_latest = true", "needs Stripe sources with an `api_key`, and `stripe` is not one"),
        ("fetch_latest = true\nsign = 'vendor'", "Keep one of the two"),
        ("sign = 'vendor'\nsources = ['hookhaven']", "cannot sign as source `hookhaven`"),
    ] {
        refused(&format!("{STRIPE}{APP}{line}"), 7, expected);
    }
}

#[test]
fn mistake_in_the_layout_is_explained() {
    let github = "[sources.g]\nvendor = 'github'\nsecrets = ['secret:g']\napi_key = 'secret:k'\n";
    let shopify = github.replace("github", "shopify") + "api_url = 'https://a.myshopify.com'\n";
    let discord = "[sources.d]\nvendor = 'discord'\nsecrets = ['secret:d']\n";
    for (text, line, expected) in [
        ("\n[source.a]", 2, "Did you mean `sources`?"),
        ("retention = '12h'", 1, "must be from 1d to 365d"),
        ("[sources]\nvendor = 'stripe'", 2, "such as [sources.main]"),
        ("\n\n[sources.a]\nsecrets = ['secret:a']", 3, "`vendor` is missing"),
        ("[sources.a]\nvendor = 'shopfy'", 2, "Did you mean `shopify`?"),
        ("[sources.a]\nvendor = 'stripe'", 1, "hookhaven secret set a"),
        ("[sources.a]\nvendor = 'hmac'\nsecrets = ['secret:a']", 1, "signature_header"),
        ("[sources.Outbound]", 1, "uses this name itself"),
        ("[sources.'a/b']", 1, "a name is 1 to 64"),
        (&format!("{STRIPE}[sources.Stripe]"), 4, "only in letter case"),
        (&format!("{STRIPE}{STRIPE}"), 4, "duplicate key"),
        (&format!("{github}reconcile = {{ repository = '../x', hook_id = 1 }}"), 5, "OWNER/NAME"),
        (&format!("{github}reconcile = {{ organization = 'acme' }}"), 5, "`hook_id` is missing"),
        (&github.replace("github", "shopify"), 1, "`api_url` is missing"),
        (&format!("{shopify}reconcile.resources = ['product_variants']"), 6, "last change. Use \"products\""),
        (&format!("{shopify}reconcile.resources = ['gift_cards']"), 6, "cannot list this by the time"),
        (&format!("{shopify}reconcile.resources = ['order']"), 6, "Did you mean `orders`?"),
        (&format!("{shopify}reconcile = {{ resources = 'orders', key_id = 'k' }}"), 6, "Add client_id"),
        (&github.replace("github", "slack"), 4, "only Stripe, GitHub and Shopify"),
        (&format!("{discord}{APP}sign = 'vendor'"), 7, "cannot sign as source `d`"),
        ("[destinations.a]", 1, "add one of these keys: url, sqs"),
        ("[destinations.a]\nurl = 'https://a.example'", 1, "hookhaven secret generate"),
        ("[destinations.a]\nurl = 'a.example/hooks'", 2, "not a URL"),
        ("[destinations.a]\nhandler = 'h'\nsign = 'vendor'", 3, "only a destination with a `url`"),
        ("[destinations.a]\nsqs = 'arn:aws:sqs:us-east-1:123456789012:*'", 2, "write an ARN"),
        ("[destinations.a]\nsns = 'arn:aws:sqs:us-east-1:123456789012:q'", 2, "arn:aws:sns:"),
        ("[outbound]\ndisable_after = '2d'", 2, "`warn_after` (3d) must be shorter"),
        ("[outbound]\nretry = [\n'5s',\n'soon',\n]", 4, "\"soon\""),
    ] {
        refused(text, line, expected);
    }
}

#[test]
fn pasted_secret_is_refused_and_never_shown() {
    let secret = "whsec_Zq8Zq8Zq8Zq8Zq8Zq8Zq8Zq8Zq8Zq8Zq8";
    for (line, expected) in [
        ("secrets = ['@']", "hookhaven secret set NAME"),
        ("secrets = 'secret:@'", "hookhaven secret set NAME"),
        ("secrets = ['user:@']", "hookhaven secret set NAME"),
        ("secret = '@'", "Did you mean `secrets`?"),
        ("secrets = [@]", "not valid TOML"),
        ("secrets = ['@]", "not valid TOML"),
        ("timeout = '1s'\rsecrets = ['@']", "not valid TOML"),
        ("@=", "not valid TOML"),
        ("secrets = { value = '@' }", "must be text"),
        ("headers = { authorization = 'Bearer @' }\nsign = 'vendor'", "hookhaven secret set NAME"),
    ] {
        let text = format!("[destinations.a]\nurl = 'https://a.example'\n{}", line.replace('@', secret));
        assert!(!refused(&text, 3, expected).contains("Zq8"), "{line}");
    }
    let in_url = format!("[outbound]\nproxy = 'http://user:{secret}@proxy.example'");
    assert!(!refused(&in_url, 2, "does not belong in the config").contains("Zq8"));
    let in_query = format!("[sources.sms]\nvendor = 'twilio'\nurl = 'https://a.example/in/sms?key={secret}'");
    assert!(!refused(&in_query, 3, "remove it from `url`").contains("Zq8"));
}

#[test]
fn offending_text_cannot_drive_a_terminal() {
    let message = refused("[sources.a]\nvendor = \"\\u001b[2J\\u202e\"", 2, "\\u{1b}[2J\\u{202e}");
    assert!(message.is_ascii());
}

#[test]
fn deploy_refuses_the_first_local_secret_by_key_and_line() {
    let message = |text: &str| parse(text).check_deployable().unwrap_err().to_string();
    assert!(message(EXAMPLE).starts_with("line 4: api.admin_keys = \"env:HOOKHAVEN_KEY\": a deployed gateway cannot"));
    let header = message(&format!("{APP}headers = {{ X-Token = 'file:token' }}"));
    assert!(header.starts_with("line 4: destinations.app.headers.x-token = \"file:token\""), "{header}");
}

#[test]
fn limits_are_met_exactly_and_then_refused() {
    let handlers = |count: usize| (0..count).map(|n| format!("destinations.d{n}.handler = 'h'\n")).collect::<String>();
    assert_eq!(parse(&handlers(500)).destinations.len(), 500);
    refused(&handlers(501), 501, "at most 500 destinations");

    let waits = |count: usize| format!("outbound.retry = [{}]", "'1s',".repeat(count));
    assert_eq!(parse(&waits(50)).outbound.retry.len(), 50);
    refused(&waits(51), 1, "at most 50 entries");

    refused(&format!("retention = {}", "[".repeat(100_000)), 1, "not valid TOML");
    assert!(Config::parse(&"#".repeat(1024 * 1024 + 1)).unwrap_err().to_string().contains("at most 1 MiB"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn any_slip_of_the_keyboard_is_accepted_or_gets_a_line(at in 0..EXAMPLE.len(), removed in 0..6usize, typed in "(?s).{0,3}") {
        let text = format!("{}{typed}{}", &EXAMPLE[..at], EXAMPLE.get(at + removed..).unwrap_or_default());
        if let Err(error) = Config::parse(&text) {
            prop_assert!(error.line().is_some_and(|line| line <= text.split('\n').count()), "{error}");
        }
    }
}

#[test]
fn rule_cannot_read_a_header_that_is_never_stored() {
    for (name, why) in [("Stripe-Signature", "never stored"), ("cookie", "never stored"), ("host", "sets this header")]
    {
        refused(&format!("{STRIPE}dedupe = {{ fields = ['header:{name}'] }}"), 4, why);
        refused(&format!("{STRIPE}{APP}filters = [{{ field = 'header:{name}', exists = true }}]"), 7, why);
        refused(&format!("{STRIPE}{APP}order = {{ key = 'header:{name}', version = '/created' }}"), 7, why);
    }
}

#[test]
fn split_is_only_for_vendors_with_batches() {
    refused(&format!("{STRIPE}split = true"), 4, "no batch that can be split");
    let whole = parse(&format!("{}split = false\n{APP}types = ['bounce']", STRIPE.replace("stripe", "sendgrid")));
    assert!(whole.warnings().iter().any(|warning| warning.contains("a whole batch may have no type")));
}
