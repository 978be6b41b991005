-- The bots table from a history, in Spark SQL. Set the store's path or URL first: SET store=...
SELECT
    bot AS name,
    min(purpose) AS purpose,
    count(*) AS claimed,
    count_if(verdict = 'verified') AS verified,
    count_if(verdict = 'spoofed') AS spoofed,
    count_if(verdict = 'suspect') AS suspect,
    count_if(verdict = 'unverifiable') AS unverifiable,
    count_if(verdict = 'unchecked') AS unchecked,
    count_if(verdict <> 'spoofed') AS hits,
    sum(if(verdict <> 'spoofed', bytes, 0)) AS bytes,
    count_if(verdict <> 'spoofed' AND (status BETWEEN 200 AND 299 OR status = 304)) AS s2xx,
    count_if(verdict <> 'spoofed' AND status BETWEEN 300 AND 399 AND status <> 304) AS s3xx,
    count_if(verdict <> 'spoofed' AND status BETWEEN 400 AND 499) AS s4xx,
    count_if(verdict <> 'spoofed' AND status BETWEEN 500 AND 599) AS s5xx
FROM parquet.`${store}/hits`
GROUP BY bot
ORDER BY hits DESC, claimed DESC, name
