-- The bots table from a history, in DuckDB. Run it in the store's folder.
SELECT
    bot AS name,
    min(purpose) AS purpose,
    count(*) AS claimed,
    count(*) FILTER (verdict = 'verified') AS verified,
    count(*) FILTER (verdict = 'spoofed') AS spoofed,
    count(*) FILTER (verdict = 'suspect') AS suspect,
    count(*) FILTER (verdict = 'unverifiable') AS unverifiable,
    count(*) FILTER (verdict = 'unchecked') AS unchecked,
    count(*) FILTER (verdict <> 'spoofed') AS hits,
    coalesce(sum(bytes) FILTER (verdict <> 'spoofed'), 0) AS bytes,
    count(*) FILTER (verdict <> 'spoofed' AND (status BETWEEN 200 AND 299 OR status = 304)) AS s2xx,
    count(*) FILTER (verdict <> 'spoofed' AND status BETWEEN 300 AND 399 AND status <> 304) AS s3xx,
    count(*) FILTER (verdict <> 'spoofed' AND status BETWEEN 400 AND 499) AS s4xx,
    count(*) FILTER (verdict <> 'spoofed' AND status BETWEEN 500 AND 599) AS s5xx
FROM read_parquet('hits/*/*.parquet', hive_partitioning = true)
GROUP BY bot
ORDER BY hits DESC, claimed DESC, name
