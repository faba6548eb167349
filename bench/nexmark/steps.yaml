# The steps of each query. With sources.yaml before it, each is a pipeline file.

# q0 Pass through
steps:
  - {name: out, from: bid, select: [auction, bidder, price, ts, extra]}
---
# q1 Currency conversion
steps:
  - {name: out, from: bid, select: [auction, bidder, price = 0.908 * price, ts, extra]}
---
# q2 Selection
steps:
  - {name: prices, from: bid, select: [auction, price]}
  - {name: out, filter: auction % 123 == 0}
---
# q3 Local item suggestion
steps:
  - {name: people, from: person, select: [seller = id, name, city, region]}
  - {name: local, filter: 'region in ["OR", "ID", "CA"]'}
  - {name: items, from: auction, select: [id, seller, category]}
  - {name: wanted, filter: category == 10}
  - {name: sold, from: [wanted, local], join: {key: seller}}
  - {name: out, select: [name, city, region, id]}
---
# q4 Average price for a category
steps:
  - {name: items, from: auction, select: [auction = id, category, opens = ts, expires]}
  - {name: offers, from: bid, select: [auction, price, ts]}
  - {name: valid, from: [offers, items], join: {key: auction, where: opens <= ts <= expires}}
  - {name: best, timeseries: {key: [auction, category], emit: batch, metrics: {best: max(price)}}}
  - {name: out, timeseries: {key: category, emit: batch, metrics: {mean: sum(best) / count()}}}
---
# q5 Hot items
steps:
  - name: counts
    from: bid
    timeseries: {time: ts, key: auction, size: 10s, step: 2s, clock: stream, metrics: {bids: count()}}
  - {name: hottest, crossSection: {time: window_start, metrics: {most: max(bids)}, filter: bids == most}}
  - {name: out, select: [auction, window_start, bids]}
---
# q6 Average selling price by seller
steps:
  - {name: items, from: auction, select: [auction = id, seller, opens = ts, expires]}
  - {name: offers, from: bid, select: [auction, price, ts]}
  - {name: valid, from: [offers, items], join: {key: auction, where: opens <= ts <= expires}}
  - {name: best, timeseries: {key: [auction, seller, expires], emit: batch, metrics: {best: max(price)}}}
  - {name: latest, top: {key: seller, by: [expires desc, auction desc], n: 10}}
  - {name: out, timeseries: {key: seller, emit: batch, metrics: {mean: sum(best) / count()}}}
---
# q7 Highest bid
steps:
  - {name: offers, from: bid, select: [auction, bidder, price, ts, extra, 'period = truncate(ts, "10s")']}
  - {name: highest, crossSection: {time: period, metrics: {high: max(price)}, filter: price == high}}
  - {name: out, select: [auction, bidder, price, ts, extra]}
---
# q8 Monitor new users
steps:
  - {name: joined, from: person, timeseries: {time: ts, key: [id, name], size: 10s, clock: stream, metrics: {times: count()}}}
  - {name: selling, from: auction, timeseries: {time: ts, key: seller, size: 10s, clock: stream, metrics: {items: count()}}}
  - {name: both, from: [joined, selling], join: {key: id, rightKey: seller, time: window_start, between: [0s, 0s]}}
  - {name: out, select: [id, name, window_start]}
---
# q9 Winning bids
steps:
  - {name: offers, from: bid, select: [id = auction, bidder, price, bid_ts = ts, bid_extra = extra]}
  - {name: valid, from: [offers, auction], join: {key: id, where: ts <= bid_ts <= expires}}
  - {name: out, top: {key: id, by: [price desc, bid_ts], n: 1}}
---
# q10 Log to file system
steps:
  - name: out
    from: bid
    select: [auction, bidder, price, ts, extra, 'dt = formatTime(ts, "%F")', 'hm = formatTime(ts, "%H:%M")']
---
# q11 User sessions
steps:
  - {name: out, from: bid, timeseries: {time: ts, key: bidder, gap: 10s, clock: stream, metrics: {bids: count()}}}
---
# q12 Processing time windows
steps:
  - {name: out, from: bid, timeseries: {key: bidder, size: 10s, metrics: {bids: count()}}}
---
# q13 Bounded side input join
steps:
  - {name: slotted, from: bid, select: [auction, bidder, price, ts, slot = auction % 10000]}
  - {name: labelled, from: [slotted, side], lookup: {key: slot}}
  - {name: out, select: [auction, bidder, price, ts, label]}
---
# q14 Calculation
steps:
  - {name: euros, from: bid, select: [auction, bidder, price = 0.908 * price, ts, extra]}
  - {name: large, filter: 1e6 < price < 5e7}
  - name: out
    select:
      - "*"
      - 'part_of_day = 8 <= hour(ts) <= 18 ? "dayTime" : hour(ts) <= 6 or hour(ts) >= 20 ? "nightTime" : "otherTime"'
      - 'cs = occurrences(extra, "c")'
---
# q15 Bidding statistics report
steps:
  - name: classed
    from: bid
    select: [auction, bidder, 'dt = formatTime(ts, "%F")', low = price < 10000, mid = 10000 <= price < 1000000, high = price >= 1000000]
  - name: out
    timeseries:
      key: dt
      emit: batch
      metrics:
        bids: count()
        low_bids: 'count(low ? 1 : nil)'
        mid_bids: 'count(mid ? 1 : nil)'
        high_bids: 'count(high ? 1 : nil)'
        bidders: nunique(bidder)
        low_bidders: 'nunique(low ? bidder : nil)'
        mid_bidders: 'nunique(mid ? bidder : nil)'
        high_bidders: 'nunique(high ? bidder : nil)'
        auctions: nunique(auction)
        low_auctions: 'nunique(low ? auction : nil)'
        mid_auctions: 'nunique(mid ? auction : nil)'
        high_auctions: 'nunique(high ? auction : nil)'
---
# q16 Channel statistics report
steps:
  - name: classed
    from: bid
    select: [channel, auction, bidder, ts, 'dt = formatTime(ts, "%F")', low = price < 10000, mid = 10000 <= price < 1000000, high = price >= 1000000]
  - name: out
    timeseries:
      key: [channel, dt]
      emit: batch
      metrics:
        hm: formatTime(max(ts), "%H:%M")
        bids: count()
        low_bids: 'count(low ? 1 : nil)'
        mid_bids: 'count(mid ? 1 : nil)'
        high_bids: 'count(high ? 1 : nil)'
        bidders: nunique(bidder)
        low_bidders: 'nunique(low ? bidder : nil)'
        mid_bidders: 'nunique(mid ? bidder : nil)'
        high_bidders: 'nunique(high ? bidder : nil)'
        auctions: nunique(auction)
        low_auctions: 'nunique(low ? auction : nil)'
        mid_auctions: 'nunique(mid ? auction : nil)'
        high_auctions: 'nunique(high ? auction : nil)'
---
# q17 Auction statistics report
steps:
  - {name: dated, from: bid, select: [auction, price, 'dt = formatTime(ts, "%F")']}
  - name: out
    timeseries:
      key: [auction, dt]
      emit: batch
      metrics:
        bids: count()
        low_bids: 'count(price < 10000 ? 1 : nil)'
        mid_bids: 'count(10000 <= price < 1000000 ? 1 : nil)'
        high_bids: 'count(price >= 1000000 ? 1 : nil)'
        lowest: min(price)
        highest: max(price)
        total: sum(price)
        mean: total / bids
---
# q18 Find last bid
steps:
  - {name: out, from: bid, status: {key: [bidder, auction]}}
---
# q19 Auction top 10 prices
steps:
  - {name: ranked, from: bid, top: {key: auction, by: [price desc], n: 10}}
  - {name: out, select: [auction, bidder, price, channel, url, ts, extra, place = rank]}
---
# q20 Expand bid with auction
steps:
  - {name: wanted, from: auction, filter: category == 10}
  - {name: out, from: [bid, wanted], join: {key: auction, rightKey: id}}
---
# q21 Add channel id
steps:
  - name: tagged
    from: bid
    select:
      - auction
      - bidder
      - price
      - channel
      - >-
        channel_id = lower(channel) == "apple" ? "0" : lower(channel) == "google" ? "1" : lower(channel) == "facebook" ? "2"
        : lower(channel) == "baidu" ? "3" : regexpExtract(url, "(&|^)channel_id=([^&]*)", 2)
  - {name: out, filter: channel_id != nil}
---
# q22 Get URL directories
steps:
  - name: out
    from: bid
    select: [auction, bidder, price, channel, 'dir1 = splitPart(url, "/", 3)', 'dir2 = splitPart(url, "/", 4)', 'dir3 = splitPart(url, "/", 5)']
