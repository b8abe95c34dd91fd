// Marks the request and keeps its bytes, so that the simulation can check both.
export default (event) => ({ body: event.text, headers: { 'x-transformed': event.id } })
