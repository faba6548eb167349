sources:
  person:
    columns: {id: LONG, name: STRING, email: STRING, card: STRING, city: STRING, region: STRING, ts: TIMESTAMP, extra: STRING}
  auction:
    columns: {id: LONG, item: STRING, description: STRING, opening: LONG, reserve: LONG, ts: TIMESTAMP, expires: TIMESTAMP, seller: LONG, category: LONG, extra: STRING}
  bid:
    columns: {auction: LONG, bidder: LONG, price: LONG, channel: STRING, url: STRING, ts: TIMESTAMP, extra: STRING}
  side:
    columns: {slot: LONG, label: STRING}
