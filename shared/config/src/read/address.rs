//! Values that say where something is: URLs, networks and ARNs.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

use super::{Result, Value};
use crate::characters::is_made_of;

/// An HTTP or HTTPS URL. A refusal never shows it, since a URL can hold a password or a token.
pub(super) fn url(value: &Value) -> Result<Url> {
    let refuse = |problem: &str| value.refuse_unshown(format!("{problem}. Write it as \"https://example.com/path\""));
    let url = Url::parse(value.text()?).map_err(|error| refuse(&format!("not a URL ({error})")))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(refuse("must start with https:// or http://"));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(value.refuse_unshown(
            "a user name or password does not belong in the config. \
             A destination can send one with headers = { authorization = \"secret:NAME\" }",
        ));
    }
    Ok(url)
}

/// Whether requests to `url` would leave the machine unencrypted.
pub(crate) fn is_plain_http_to_a_network(url: &Url) -> bool {
    url.scheme() == "http" && !hookhaven_vendors::is_loopback(url)
}

/// One address, or a network in CIDR form.
pub(super) fn network(value: &Value) -> Result<IpNet> {
    let text = value.text()?;
    let network = text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let network = network.map_err(|_| value.refuse("write an address or a network, such as \"203.0.113.0/24\""))?;
    Ok(network.trunc())
}

/// The form of one service's ARNs.
pub(super) struct ArnForm {
    service: &'static str,
    resource_prefix: &'static str,
    /// What a name may hold beside letters and digits. Never `*` or `,`: the ARN goes into an IAM policy.
    marks: &'static str,
}

pub(super) const QUEUE: ArnForm = ArnForm { service: "sqs", resource_prefix: "", marks: "-_." };
pub(super) const TOPIC: ArnForm = ArnForm { service: "sns", resource_prefix: "", marks: "-_." };
pub(super) const BUS: ArnForm = ArnForm { service: "events", resource_prefix: "event-bus/", marks: "-_./" };
pub(super) const FUNCTION: ArnForm = ArnForm { service: "lambda", resource_prefix: "function:", marks: "-_.:$" };

impl ArnForm {
    pub fn read(&self, value: &Value) -> Result<String> {
        let text = value.text()?;
        let arn = queue_url_to_arn(text).unwrap_or_else(|| text.to_owned());
        if self.fits(&arn) {
            return Ok(arn);
        }
        let Self { service, resource_prefix, .. } = self;
        Err(value.refuse(format!(
            "write an ARN, such as \"arn:aws:{service}:us-east-1:123456789012:{resource_prefix}NAME\""
        )))
    }

    fn fits(&self, arn: &str) -> bool {
        let made_of = |text: &str, marks: &str| !text.is_empty() && is_made_of(text, marks);
        let parts: Vec<&str> = arn.splitn(6, ':').collect();
        let ["arn", partition, service, region, account, resource] = parts[..] else { return false };
        partition.starts_with("aws")
            && made_of(partition, "-")
            && service == self.service
            && made_of(region, "-")
            && account.len() == 12
            && account.bytes().all(|b| b.is_ascii_digit())
            && resource.strip_prefix(self.resource_prefix).is_some_and(|name| made_of(name, self.marks))
    }
}

fn queue_url_to_arn(text: &str) -> Option<String> {
    let url = Url::parse(text).ok()?;
    let labels: Vec<&str> = url.domain()?.split('.').collect();
    let region = match labels[..] {
        ["sqs", region, "amazonaws", "com", ..] | [region, "queue", "amazonaws", "com", ..] => region,
        ["queue", "amazonaws", "com"] => "us-east-1",
        _ => return None,
    };
    let partition = match region {
        _ if region.starts_with("cn-") => "aws-cn",
        _ if region.starts_with("us-gov-") => "aws-us-gov",
        _ => "aws",
    };
    let (account, name) = url.path().trim_matches('/').split_once('/')?;
    Some(format!("arn:{partition}:sqs:{region}:{account}:{name}"))
}
