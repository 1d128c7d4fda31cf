"""Simulated patients with one to five admissions, written as MIMIC-IV-Note writes discharge.csv.gz."""

import csv
import gzip
import io
import textwrap
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple


class _Illness(NamedTuple):
    name: str
    symptoms: str
    study: str
    finding: str
    procedure: str
    drugs: str
    service: str
    culture: str = ""


_WRITTEN = (
    "Pneumonia;cough,fever,dyspnea,chills;chest x-ray;a lobar opacity;"
    "Bronchoscopy;Levofloxacin,Cefpodoxime;pulmonology;SPUTUM",
    "Pyelonephritis;flank pain,dysuria,fever,nausea;ultrasound;a swollen kidney;"
    "Cystoscopy;Ciprofloxacin,Bactrim;urology;URINE",
    "Cellulitis;redness,leg pain,swelling,chills;MRI;a shallow abscess;"
    "Debridement;Cephalexin,Doxycycline;primary care;WOUND",
    "Cholecystitis;abdominal pain,vomiting,jaundice,fever;ultrasound;gallstones;"
    "Cholecystectomy;Augmentin,Metronidazole;general surgery;BILE",
    "Bacteremia;fever,confusion,chills,fatigue;echocardiogram;no vegetation;"
    "Lumbar puncture;Linezolid,Amoxicillin;infectious disease;BLOOD",
    "Heart failure;dyspnea,orthopnea,weight gain,edema;echocardiogram;a dilated ventricle;"
    "Thoracentesis;Torsemide,Spironolactone;cardiology",
    "Atrial fibrillation;palpitations,dizziness,fatigue,syncope;ECG;an irregular rhythm;"
    "Cardioversion;Diltiazem,Apixaban;cardiology",
    "Myocardial infarction;chest pain,diaphoresis,nausea,dyspnea;ECG;inferior Q waves;"
    "Cardiac catheterization;Clopidogrel,Carvedilol;cardiology",
    "Pancreatitis;abdominal pain,vomiting,bloating,back pain;CT;peripancreatic fluid;"
    "ERCP;Oxycodone,Tramadol;gastroenterology",
    "Cirrhosis;jaundice,bloating,confusion,melena;ultrasound;moderate ascites;"
    "Paracentesis;Lactulose,Furosemide;gastroenterology",
    "Stroke;weakness,slurred speech,numbness,headache;MRI;a pontine infarct;Craniotomy;Aspirin,Rosuvastatin;neurology",
    "Anemia;fatigue,melena,dizziness,palpitations;CT;no active bleed;Colonoscopy;Pantoprazole,Famotidine;hematology",
)
_ILLNESSES = [_Illness(*each.split(";")) for each in _WRITTEN]
_CHRONIC = {
    "Hypertension": ("Lisinopril", 10),
    "Diabetes mellitus": ("Metformin", 250),
    "Hyperlipidemia": ("Atorvastatin", 20),
    "Depression": ("Sertraline", 50),
    "Gout": ("Allopurinol", 100),
    "GERD": ("Omeprazole", 20),
    "Asthma": ("Montelukast", 10),
    "Coronary artery disease": ("Metoprolol Tartrate", 25),
    "Osteoarthritis": ("Celecoxib", 100),
    "Dementia": ("Donepezil", 5),
}
_FREQUENCIES = ("DAILY", "BID", "TID", "QID", "QHS", "Q4H", "EVERY OTHER DAY")
_COURSES = ("resolved", "improved", "persisted", "worsened", "recurred", "was unchanged")
_RELIEVERS = ("acetaminophen", "ondansetron", "morphine", "ibuprofen", "lorazepam")
_ORGANISMS = ("Escherichia coli", "Klebsiella", "Pseudomonas", "Enterococcus", "Proteus", "Serratia", "Enterobacter")
_TESTED = ("AMPICILLIN", "CEFAZOLIN", "CEFEPIME", "GENTAMICIN", "MEROPENEM", "TOBRAMYCIN", "TETRACYCLINE")
_LABS = {"WBC": (9, 1), "Hgb": (11, 1), "Plt": (230, 0), "Glucose": (130, 0), "UreaN": (28, 0), "Creat": (1.6, 1)}
_REDACTED = {
    "Chief Complaint": "___ Complaint",
    "Major Surgical or Invasive Procedure": "Major ___ or Invasive Procedure",
    "Social History": "___ History",
    "Physical Exam": "Physical ___",
    "Medications on Admission": "___ on Admission",
    "Discharge Diagnosis": "___ Diagnosis",
}
_COLUMNS = ("note_id", "subject_id", "hadm_id", "note_type", "note_seq", "charttime", "storetime", "text")
_NOTES_WEIGHTS = (10, 5, 2, 1, 1)


def write_notes(file: Path, patients: int, seed: int) -> None:
    with gzip.GzipFile(file, "wb", mtime=0) as packed, io.TextIOWrapper(packed, "utf-8", newline="") as text:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(_COLUMNS)
        for subject in range(10_000_001, 10_000_001 + patients):
            writer.writerows(_patient(subject, Random(f"{seed} {subject}")))


def _patient(subject: int, random: Random) -> Iterator[Sequence[object]]:
    chronic = random.sample(list(_CHRONIC), random.randint(2, 4))
    regimen = {
        _CHRONIC[name][0]: (_CHRONIC[name][1] * random.randint(1, 4), random.choice(_FREQUENCIES)) for name in chronic
    }
    day = datetime(2150, 1, 1)
    for number in range(1, 1 + random.choices(range(1, 6), _NOTES_WEIGHTS)[0]):
        day += timedelta(days=random.randint(30, 900))
        admitted, (changed, (dose, often)) = dict(regimen), random.choice(list(regimen.items()))
        regimen[changed] = (
            random.choice([each for step in (1, 2, 3, 4, 6) if (each := _unit(changed) * step) != dose]),
            often,
        )
        text = _note(random, chronic, admitted, regimen)
        yield (
            f"{subject}-DS-{number}",
            subject,
            subject * 10 + number,
            "DS",
            number,
            day,
            day + timedelta(hours=9),
            text,
        )


def _unit(drug: str) -> int:
    return next(dose for name, dose in _CHRONIC.values() if name == drug)


def _note(
    random: Random, chronic: list[str], admitted: dict[str, tuple[int, str]], discharged: dict[str, tuple[int, str]]
) -> str:
    illness, other = random.sample(_ILLNESSES, 2)
    first, second, third, warning = random.sample(illness.symptoms.split(","), 4)
    denied = [each for each in other.symptoms.split(",") if each not in illness.symptoms] or ["rash"]
    drug, switched = random.sample(illness.drugs.split(","), 2)
    name, organism = illness.name.lower(), random.choice(_ORGANISMS)
    complication = random.choice(
        ("hypotension", "delirium", "ileus", "urinary retention", "hypokalemia", "dehydration")
    )
    labs = " ".join(f"{test}-{mean * random.uniform(0.6, 1.4):.{places}f}" for test, (mean, places) in _LABS.items())
    course = [
        f"The {name} was treated with {drug.lower()}.",
        f"{drug} was changed to {switched.lower()}.",
        f"The patient underwent {illness.procedure.lower()} for {name}.",
        f"The {illness.procedure.lower()} was complicated by {complication}.",
        f"The {first} {random.choice(_COURSES)}.",
        f"The {second} improved with {random.choice(_RELIEVERS)}.",
    ]
    if illness.culture:
        course[0] = f"The patient received {drug.lower()} for {organism}."
    prescribed = _prescriptions(discharged)
    prescribed.insert(
        random.randint(0, len(prescribed)),
        f"{switched} {random.choice((25, 50, 100, 200, 250, 500, 750))} mg PO {random.choice(_FREQUENCIES)} "
        f"Duration: {random.choice((3, 5, 7, 10, 14, 21))} Days\n"
        f"RX *{switched.lower()} Disp #*{random.randint(5, 60)} Tablet Refills:*0",
    )
    services = dict.fromkeys(random.sample([illness.service, other.service, "nephrology", "endocrinology"], 2))
    sections = {
        "Allergies": random.choice(("Penicillins", "Codeine", "Latex", "No Known Allergies / Adverse Drug Reactions")),
        "Attending": "___.",
        "Chief Complaint": first.capitalize(),
        "Major Surgical or Invasive Procedure": illness.procedure,
        "History of Present Illness": f"___ presented with {random.randint(2, 9)} "
        f"{random.choice(('days', 'weeks'))} of {first}, then {second} and {third}. "
        f"The patient denies {' or '.join(denied[:2])}.",
        "Past Medical History": "\n".join(random.sample(chronic, len(chronic))),
        "Social History": "___",
        "Family History": "Noncontributory.",
        "Physical Exam": f"VS: Temp {random.uniform(97, 103):.1f} HR {random.randint(55, 125)} "
        f"BP {random.randint(95, 170)}/{random.randint(50, 94)} RR {random.randint(12, 28)}\nGENERAL: Alert.",
        "Pertinent Results": f"___ BLOOD {labs}\n \nThe {illness.study} showed {illness.finding}."
        + (_culture(illness.culture, organism, random) if illness.culture else ""),
        "Brief Hospital Course": " ".join(course),
        "Medications on Admission": _numbered(_prescriptions(admitted)),
        "Discharge Medications": _numbered(prescribed),
        "Discharge Disposition": random.choice(("Home", "Home With Service", "Extended Care")),
        "Discharge Diagnosis": "\n".join([illness.name, *random.sample([complication.capitalize(), chronic[0]], 2)]),
        "Discharge Condition": "Mental Status: Clear and coherent.",
        "Discharge Instructions": f"Call us if you have {warning} or {denied[-1]}.",
        "Followup Instructions": " ".join(f"See {each} in {random.randint(1, 8)} weeks." for each in services),
    }
    opening = f" \nName:  ___   Unit No:   ___\n \nSex:   {random.choice('FM')}\n \nService: MEDICINE\n \n"
    return opening + "".join(
        f"{_REDACTED.get(header, header) if random.random() < 0.15 else header}:\n{_wrapped(body)}\n \n"
        for header, body in sections.items()
    )


def _culture(specimen: str, organism: str, random: Random) -> str:
    rows = (f"{name:-<22} {random.choice(('<=1 S', '<=1 S', '=>32 R'))}" for name in sorted(random.sample(_TESTED, 4)))
    return "\n".join([f"\n \n{specimen} CULTURE (Final ___):", f"{organism.upper()}.", *rows])


def _prescriptions(regimen: dict[str, tuple[int, str]]) -> list[str]:
    return [f"{drug} {dose} mg PO {often}" for drug, (dose, often) in regimen.items()]


def _numbered(items: list[str]) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))


def _wrapped(body: str) -> str:
    return "\n".join(" \n".join(textwrap.wrap(line, 64)) or line for line in body.split("\n"))
