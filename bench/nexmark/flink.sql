-- The queries that Flink needs in another form than duckdb.sql has.

-- q5
with counts as (
    select auction, window_start, window_end, count(*) as bids
    from table(hop(table bid, descriptor(ts), interval '2' second, interval '10' second))
    group by auction, window_start, window_end)
select c.auction, c.window_start, c.bids
from counts c join (select window_start, window_end, max(bids) as most from counts group by window_start, window_end) m
on c.window_start = m.window_start and c.window_end = m.window_end and c.bids = m.most
-- q7
select auction, bidder, price, ts, extra
from bid join (
    select window_end, max(price) as high
    from table(tumble(table bid, descriptor(ts), interval '10' second))
    group by window_start, window_end)
on price = high and ts >= window_end - interval '10' second and ts < window_end
-- q8
select p.id, p.name, p.window_start
from (
    select id, name, window_start, window_end
    from table(tumble(table person, descriptor(ts), interval '10' second))
    group by id, name, window_start, window_end) p
join (
    select seller, window_start, window_end
    from table(tumble(table auction, descriptor(ts), interval '10' second))
    group by seller, window_start, window_end) a
on p.id = a.seller and p.window_start = a.window_start and p.window_end = a.window_end
-- q9
select id, item, description, opening, reserve, ts, expires, seller, category, extra, bidder, price, bid_ts, bid_extra
from (
    select a.*, b.bidder, b.price, b.ts as bid_ts, b.extra as bid_extra,
        row_number() over (partition by a.id order by b.price desc, b.ts) as place
    from auction a join bid b on a.id = b.auction and b.ts between a.ts and a.expires)
where place <= 1
-- q11
select bidder, session_start(ts, interval '10' second) as window_start, session_end(ts, interval '10' second) as window_end, count(*) as bids
from bid
group by bidder, session(ts, interval '10' second)
-- q12
with arrivals as (select bidder, proctime() as arrived from bid)
select bidder, window_start, count(*) as bids
from table(tumble(table arrivals, descriptor(arrived), interval '10' second))
group by bidder, window_start, window_end
-- q13
select auction, bidder, price, ts, side_label(mod(auction, 10000)) as label from bid
-- q18
select auction, bidder, price, channel, url, ts, extra
from (select *, row_number() over (partition by bidder, auction order by ts desc) as place from bid)
where place <= 1
-- q19
select * from (select *, row_number() over (partition by auction order by price desc) as place from bid) where place <= 10
