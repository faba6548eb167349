-- What each query must come to. Flink runs the same text, unless flink.sql has its own.
-- The functions that DuckDB lacks are macros in check.py. A rowid is the order of arrival.

-- q0
select auction, bidder, price, ts, extra from bid
-- q1
select auction, bidder, 0.908e0 * price as price, ts, extra from bid
-- q2
select auction, price from bid where mod(auction, 123) = 0
-- q3
select p.name, p.city, p.region, a.id
from auction a join person p on a.seller = p.id
where a.category = 10 and p.region in ('OR', 'ID', 'CA')
-- q4
select category, cast(sum(best) as double) / count(*) as mean
from (
    select a.category, max(b.price) as best
    from auction a join bid b on a.id = b.auction and b.ts between a.ts and a.expires
    group by a.id, a.category)
group by category
-- q5
select auction, window_start, count(*) as bids
from (select auction, time_bucket(interval 2 second, ts) - to_seconds(2 * i) as window_start from bid, range(5) steps(i))
group by auction, window_start
qualify bids = max(bids) over (partition by window_start)
-- q6
select seller, cast(sum(best) as double) / count(*) as mean
from (
    select seller, best, row_number() over (partition by seller order by expires desc, id desc) as place
    from (
        select a.id, a.seller, a.expires, max(b.price) as best
        from auction a join bid b on a.id = b.auction and b.ts between a.ts and a.expires
        group by a.id, a.seller, a.expires))
where place <= 10
group by seller
-- q7
select auction, bidder, price, ts, extra
from bid
qualify price = max(price) over (partition by time_bucket(interval 10 second, ts))
-- q8
select distinct p.id, p.name, time_bucket(interval 10 second, p.ts) as window_start
from person p join auction a on p.id = a.seller and time_bucket(interval 10 second, p.ts) = time_bucket(interval 10 second, a.ts)
-- q9
select a.*, b.bidder, b.price, b.ts as bid_ts, b.extra as bid_extra
from auction a join bid b on a.id = b.auction and b.ts between a.ts and a.expires
qualify row_number() over (partition by a.id order by b.price desc, b.ts, b.rowid) = 1
-- q10
select auction, bidder, price, ts, extra, date_format(ts, 'yyyy-MM-dd') as dt, date_format(ts, 'HH:mm') as hm from bid
-- q11
select bidder, min(ts) as window_start, max(ts) + interval 10 second as window_end, count(*) as bids
from (
    select *, count(*) filter (where pause >= interval 10 second) over (partition by bidder order by ts) as visit
    from (select bidder, ts, ts - lag(ts) over (partition by bidder order by ts) as pause from bid))
group by bidder, visit
-- q12
select bidder, time_bucket(interval 10 second, ts) as window_start, count(*) as bids from bid group by all
-- q13
select auction, bidder, price, ts, label from bid join side on mod(auction, 10000) = slot
-- q14
select auction, bidder, 0.908e0 * price as price, ts, extra, occurrences(extra, 'c') as cs,
    case when hour(ts) between 8 and 18 then 'dayTime' when hour(ts) <= 6 or hour(ts) >= 20 then 'nightTime' else 'otherTime' end as part_of_day
from bid
where 0.908e0 * bid.price > 1e6 and 0.908e0 * bid.price < 5e7
-- q15
select dt, count(*) as bids,
    count(*) filter (where low) as low_bids, count(*) filter (where mid) as mid_bids, count(*) filter (where high) as high_bids,
    count(distinct bidder) as bidders, count(distinct bidder) filter (where low) as low_bidders,
    count(distinct bidder) filter (where mid) as mid_bidders, count(distinct bidder) filter (where high) as high_bidders,
    count(distinct auction) as auctions, count(distinct auction) filter (where low) as low_auctions,
    count(distinct auction) filter (where mid) as mid_auctions, count(distinct auction) filter (where high) as high_auctions
from (select *, date_format(ts, 'yyyy-MM-dd') as dt, price < 10000 as low, price between 10000 and 999999 as mid, price >= 1000000 as high from bid)
group by dt
-- q16
select channel, dt, date_format(max(ts), 'HH:mm') as hm, count(*) as bids,
    count(*) filter (where low) as low_bids, count(*) filter (where mid) as mid_bids, count(*) filter (where high) as high_bids,
    count(distinct bidder) as bidders, count(distinct bidder) filter (where low) as low_bidders,
    count(distinct bidder) filter (where mid) as mid_bidders, count(distinct bidder) filter (where high) as high_bidders,
    count(distinct auction) as auctions, count(distinct auction) filter (where low) as low_auctions,
    count(distinct auction) filter (where mid) as mid_auctions, count(distinct auction) filter (where high) as high_auctions
from (select *, date_format(ts, 'yyyy-MM-dd') as dt, price < 10000 as low, price between 10000 and 999999 as mid, price >= 1000000 as high from bid)
group by channel, dt
-- q17
select auction, dt, count(*) as bids,
    count(*) filter (where price < 10000) as low_bids, count(*) filter (where price between 10000 and 999999) as mid_bids,
    count(*) filter (where price >= 1000000) as high_bids,
    min(price) as lowest, max(price) as highest, sum(price) as total, cast(sum(price) as double) / count(*) as mean
from (select *, date_format(ts, 'yyyy-MM-dd') as dt from bid)
group by auction, dt
-- q18
select * from bid qualify row_number() over (partition by bidder, auction order by ts desc, rowid desc) = 1
-- q19
select *, row_number() over (partition by auction order by price desc, rowid) as place from bid qualify place <= 10
-- q20
select b.*, item, description, opening, reserve, a.ts as wanted_ts, expires, seller, category, a.extra as wanted_extra
from bid b join auction a on b.auction = a.id
where category = 10
-- q21
select * from (
    select auction, bidder, price, channel,
        case lower(channel) when 'apple' then '0' when 'google' then '1' when 'facebook' then '2' when 'baidu' then '3'
        else regexp_extract(url, '(&|^)channel_id=([^&]*)', 2) end as channel_id
    from bid)
where channel_id <> ''
-- q22
select auction, bidder, price, channel,
    split_index(url, '/', 3) as dir1, split_index(url, '/', 4) as dir2, split_index(url, '/', 5) as dir3
from bid
