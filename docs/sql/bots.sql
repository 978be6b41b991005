-- The report's bots table.
SELECT
    bot AS name,
    min(purpose) AS purpose,
    count(*) AS claimed,
    count(*) FILTER (WHERE verdict = 'verified') AS verified,
    count(*) FILTER (WHERE verdict = 'spoofed') AS spoofed,
    count(*) FILTER (WHERE verdict = 'suspect') AS suspect,
    count(*) FILTER (WHERE verdict = 'unverifiable') AS unverifiable,
    count(*) FILTER (WHERE verdict = 'unchecked') AS unchecked,
    count(*) FILTER (WHERE verdict <> 'spoofed') AS hits,
    coalesce(sum(bytes) FILTER (WHERE verdict <> 'spoofed'), 0) AS bytes,
    count(*) FILTER (WHERE verdict <> 'spoofed' AND (status BETWEEN 200 AND 299 OR status = 304)) AS s2xx,
    count(*) FILTER (WHERE verdict <> 'spoofed' AND status BETWEEN 300 AND 399 AND status <> 304) AS s3xx,
    count(*) FILTER (WHERE verdict <> 'spoofed' AND status BETWEEN 400 AND 499) AS s4xx,
    count(*) FILTER (WHERE verdict <> 'spoofed' AND (status BETWEEN 500 AND 599 OR status = 1000)) AS s5xx
FROM claimed_hits
GROUP BY bot
ORDER BY hits DESC, claimed DESC, name;
